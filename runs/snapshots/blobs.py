"""Storing files' bytes. Every digest is computed here, from the bytes that arrived."""

import os
from collections.abc import Iterable, Sequence
from hashlib import sha256

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction

from runs.database import Row, insert_many
from runs.errors import Refusal
from runs.snapshots.models import Blob
from runs.snapshots.store import Store
from runs.trees.limits import MIB, PIECE_BYTES, Limits
from runs.trees.tree import digest_of

INLINE_BYTES = MIB


def store_blobs(store: Store, contents: Iterable[bytes]) -> None:
    by_digest = {digest_of(content): content for content in contents}
    if any(len(content) > PIECE_BYTES for content in by_digest.values()):
        raise Refusal(f"Send a file of more than {PIECE_BYTES:,} bytes in pieces, then join them.")
    large = [digest for digest, content in by_digest.items() if len(content) > INLINE_BYTES]
    for digest in store.sizes(large):
        del by_digest[digest]
    # In one order, so that two uploads of the same files cannot deadlock.
    rows = [_row(store, digest, by_digest[digest]) for digest in sorted(by_digest)]
    with transaction.atomic():
        insert_many(Blob, rows, "ON CONFLICT DO NOTHING")


def join_blobs(store: Store, pieces: Sequence[str], limits: Limits) -> str:
    """Record that stored pieces make up one large file, and return its digest."""
    sizes = store.sizes(pieces)
    if missing := [piece for piece in pieces if piece not in sizes]:
        raise Refusal(f"The piece {missing[0]} has not been uploaded.")
    if len(pieces) < 2 or any(sizes[piece] != PIECE_BYTES for piece in pieces[:-1]):
        raise Refusal(f"Join two or more pieces, all but the last of {PIECE_BYTES:,} bytes.")
    # Ranges are found by counting pieces, so a file can be cut up in only one way.
    if not 0 < sizes[pieces[-1]] <= PIECE_BYTES:
        raise Refusal(f"The last piece needs from 1 to {PIECE_BYTES:,} bytes.")
    size = sum(sizes[piece] for piece in pieces)
    limits.check("file_bytes", size, "The file")
    whole = sha256()
    for piece in pieces:
        for content in store.pieces(piece):
            whole.update(content)
    joined = Blob(project_id=store.project_id, digest=whole.hexdigest(), size=size, pieces=pieces)
    Blob.objects.bulk_create([joined], ignore_conflicts=True)
    return joined.digest


def _row(store: Store, digest: str, content: bytes) -> Row:
    inline = len(content) <= INLINE_BYTES
    return {
        "project_id": store.project_id,
        "digest": digest,
        "size": len(content),
        "location": "" if inline else _save(f"{store.project_id}/{digest[:2]}/{digest}", content),
        "content": content if inline else None,
    }


def _save(name: str, content: bytes) -> str:
    name = default_storage.save(name, ContentFile(content))
    if isinstance(default_storage, FileSystemStorage):
        # The row that follows survives a power cut, so the file must too.
        path = default_storage.path(name)
        for target in (path, os.path.dirname(path)):
            descriptor = os.open(target, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
    return name
