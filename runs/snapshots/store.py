"""Reading one Project's content."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from django.core.files.storage import default_storage

from runs.snapshots.models import Blob, Folder
from runs.trees.tree import Tree, decode, digest_of


class DamagedContent(OSError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"The stored {what} is missing or damaged. An admin can put it back, from a backup "
            "or by uploading an archive that has it."
        )


class UnreadableStorage(OSError):
    """Unlike damage, it may pass."""


class Store:
    """A `Source`. Every query names the Project, so no digest reaches into another one.

    Neither database has checksums by default, so all that is read is held against its digest.
    """

    def __init__(self, project_id: int) -> None:
        self.project_id = project_id

    def trees(self, digests: Collection[str]) -> dict[str, Tree]:
        rows = dict(self.select(Folder, digests, "encoded"))
        return {each: decode(_intact("folder", each, rows.get(each))) for each in digests}

    def blobs(self, digests: Collection[str]) -> dict[str, bytes]:
        rows = dict(self.select(Blob, digests, "content"))
        return {
            each: b"".join(self.pieces(each))
            if rows.get(each) is None
            else _intact("file", each, rows[each])
            for each in digests
        }

    def pieces(self, digest: str, first: int = 0) -> Iterator[bytes]:
        try:
            blob = Blob.objects.get(project_id=self.project_id, digest=digest)
        except Blob.DoesNotExist:
            raise DamagedContent(f"file {digest}") from None
        if blob.content is not None:
            yield _intact("file", digest, blob.content)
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
        if wanted := list(digests):
            rows = model.objects.filter(project_id=self.project_id, digest__among=wanted)
            yield from rows.values_list("digest", *columns)


def _intact(kind: str, digest: str, stored: bytes | None) -> bytes:
    if stored is None or digest_of(content := bytes(stored)) != digest:
        raise DamagedContent(f"{kind} {digest}")
    return content


def _read(blob: Blob) -> bytes:
    try:
        with suppress(FileNotFoundError), default_storage.open(blob.location) as file:
            content: bytes = file.read()
            if digest_of(content) == blob.digest:
                return content
    except OSError as error:
        cause = error.strerror or error
        raise UnreadableStorage(f"The storage of large files cannot be read: {cause}.") from error
    raise DamagedContent(f"file {blob.location}")
