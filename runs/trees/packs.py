"""Many byte strings in one request body: each is a 4-byte big-endian length, then its bytes."""

from collections.abc import Iterable, Iterator

from runs.errors import Refusal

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
