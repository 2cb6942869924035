"""Storing files' bytes. Every digest is computed here, from the bytes that arrived."""

import errno
import logging
import os
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from hashlib import sha256
from secrets import token_hex

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction

from runs.database import Row, insert_many
from runs.errors import Refusal, Unavailable
from runs.snapshots.models import Blob
from runs.snapshots.reservations import reserve
from runs.snapshots.store import DamagedContent, Store
from runs.trees.limits import MIB, PIECE_BYTES, Limits
from runs.trees.tree import digest_of

logger = logging.getLogger(__name__)
INLINE_BYTES = MIB


class NotStored(Unavailable):
    code = "storage_failed"

    def __init__(self, error: OSError) -> None:
        super().__init__(
            f"The server cannot store a file: {error.strerror or error}. Nothing is lost. "
            "Send it again once an admin has run `artifactize doctor`."
        )


def store_blobs(store: Store, contents: Iterable[bytes]) -> None:
    """Content that comes again replaces a copy in storage that is damaged or missing."""
    by_digest = {digest_of(content): content for content in contents}
    if any(len(content) > PIECE_BYTES for content in by_digest.values()):
        raise Refusal(f"Send a file of more than {PIECE_BYTES:,} bytes in pieces, then join them.")
    reserve(store, blobs=by_digest)
    large = {digest for digest, content in by_digest.items() if len(content) > INLINE_BYTES}
    for digest in large - lacking(store, large):
        del by_digest[digest]
    locations = _save_all(store, {each: by_digest[each] for each in large & by_digest.keys()})
    # In one order, so that two uploads of the same files cannot deadlock.
    rows = [_row(store, each, by_digest[each], locations.get(each)) for each in sorted(by_digest)]
    with transaction.atomic():
        insert_many(Blob, [row for row in rows if not row["location"]], "ON CONFLICT DO NOTHING")
        insert_many(
            Blob,
            [row for row in rows if row["location"]],
            "ON CONFLICT (project_id, digest) DO UPDATE SET location = excluded.location",
        )


def lacking(store: Store, digests: Collection[str]) -> set[str]:
    """Those that the store does not have whole. It reads each that lies in storage."""
    sizes = store.sizes(digests)
    large = (digest for digest, size in sizes.items() if size > INLINE_BYTES)
    try:
        damaged = {digest for digest in large if not is_whole(store, digest)}
    except OSError as error:
        raise NotStored(error) from error
    return damaged | (set(digests) - sizes.keys())


def join_blobs(store: Store, pieces: Sequence[str], limits: Limits) -> str:
    """Record that stored pieces make up one large file, and return its digest."""
    reserve(store, blobs=pieces)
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
    reserve(store, blobs=[joined.digest])
    Blob.objects.bulk_create([joined], ignore_conflicts=True)
    return joined.digest


def save_file(name: str, content: bytes) -> str:
    name = default_storage.save(name, ContentFile(content))
    if isinstance(default_storage, FileSystemStorage):
        # The row that follows survives a power cut, so the file must too.
        path = default_storage.path(name)
        for target in (path, os.path.dirname(path)):
            descriptor = os.open(target, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
    return name


def is_whole(store: Store, digest: str) -> bool:
    try:
        for _ in store.pieces(digest):
            pass
    except DamagedContent:
        return False
    return True


def _save_all(store: Store, contents: dict[str, bytes]) -> dict[str, str]:
    """All or none. No name is used twice, so removing an old file never hits a new one."""
    locations = {}
    try:
        for digest, content in contents.items():
            locations[digest] = f"{store.project_id}/{digest[:2]}/{digest}-{token_hex(4)}"
            save_file(locations[digest], content)
    except OSError as error:
        logger.error("A file could not be stored: %s", error)
        with suppress(OSError):
            for location in locations.values():
                default_storage.delete(location)
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # Wherever a disk is full, it is told in the same words.
        raise NotStored(error) from error
    return locations


def _row(store: Store, digest: str, content: bytes, location: str | None) -> Row:
    return {
        "project_id": store.project_id,
        "digest": digest,
        "size": len(content),
        "location": location or "",
        "content": None if location else content,
    }
