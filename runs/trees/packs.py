"""Many byte strings in one request body: each is a 4-byte big-endian length, then its bytes."""

from collections.abc import Iterable, Iterator

from runs.errors import Refusal
from runs.trees.tree import digest_of

_HEADER = 4


def pack(items: Iterable[bytes]) -> bytes:
    return b"".join([part for item in items for part in (len(item).to_bytes(_HEADER), item)])


def unpack(body: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(body):
        start = end + _HEADER
        end = start + int.from_bytes(body[end:start])
        if end > len(body):
            raise Refusal("The pack is cut short.", code="invalid_pack")
        yield body[start:end]


def by_size(items: Iterable[bytes], size: int) -> Iterator[list[bytes]]:
    """Groups, each closed by the item that brings it to `size`."""
    group, held = [], 0
    for item in items:
        group.append(item)
        if (held := held + len(item)) >= size:
            yield group
            group, held = [], 0
    if group:
        yield group


class Shipment:
    """Files, given as their pieces, as the blobs to store. The large ones are then to be joined."""

    def __init__(self, files: Iterable[Iterable[bytes]]) -> None:
        self._files = files
        self.joins: list[list[str]] = []
        """The digests of each large file's pieces, once all the blobs have been read."""

    def blobs(self) -> Iterator[bytes]:
        for file in self._files:
            pieces = iter(file)
            first = next(pieces, b"")
            yield first
            later = []
            for piece in pieces:
                later.append(digest_of(piece))
                yield piece
            if later:
                self.joins.append([digest_of(first), *later])
