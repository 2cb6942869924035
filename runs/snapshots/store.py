"""Reading one Project's content."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.core.files.storage import default_storage

from runs.database import batches
from runs.snapshots.models import Blob, Folder
from runs.trees.tree import Tree, decode, digest_of


class DamagedContent(OSError):
    pass


class Store:
    """A `Source`. Every query names the Project, so no digest reaches into another one."""

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id

    def trees(self, digests: Collection[str]) -> dict[str, Tree]:
        rows = self.select(Folder, digests, "encoded")
        return {digest: decode(bytes(encoded)) for digest, encoded in rows}

    def blobs(self, digests: Collection[str]) -> dict[str, bytes]:
        return {
            digest: b"".join(self.pieces(digest)) if content is None else bytes(content)
            for digest, content in self.select(Blob, digests, "content")
        }

    def pieces(self, digest: str, first: int = 0) -> Iterator[bytes]:
        blob = Blob.objects.get(project_id=self.project_id, digest=digest)
        if blob.content is not None:
            yield bytes(blob.content)
        elif blob.pieces:
            for piece in blob.pieces[first:]:
                yield from self.pieces(piece)
        else:
            yield _read(blob)

    def sizes(self, digests: Iterable[str]) -> dict[str, int]:
        """Of those blobs that the store has."""
        return dict(self.select(Blob, digests, "size"))

    def select(
        self, model: type[Blob | Folder], digests: Iterable[str], *columns: str
    ) -> Iterator[Any]:
        for batch in batches(digests):
            rows = model.objects.filter(project_id=self.project_id, digest__in=batch)
            yield from rows.values_list("digest", *columns)


def _read(blob: Blob) -> bytes:
    """Storage lies outside the database's transactions and checksums, so it is not believed."""
    with suppress(FileNotFoundError), default_storage.open(blob.location) as file:
        content: bytes = file.read()
        if digest_of(content) == blob.digest:
            return content
    raise DamagedContent(
        f"The stored file {blob.location} is missing or damaged. Restore it from a backup."
    )
