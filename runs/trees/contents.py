"""A checkout's file as the bytes that a Snapshot holds."""

import os
from collections.abc import Iterable, Iterator
from hashlib import sha256

from runs.errors import Refusal
from runs.trees.limits import MIB, PIECE_BYTES
from runs.trees.rules import quoted

# Flags for a file's line endings. Without a CRLF there is nothing to convert, and none is set.
HAS_CRLF = 1
STARTS_BINARY = 2
TO_LF = 4

_CHUNK_BYTES = MIB // 16
_NUL, _CR = b"\0\r"
# O_NONBLOCK, so that a file swapped for a FIFO cannot hang the scan. Each system lacks a flag.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)


Content = tuple[str, int, int]
"""A file's digest, its size and its flags."""


def hash_file(root: str, path: str) -> Content:
    """The file as it is on disk."""
    hasher = sha256()
    size, has_crlf, binary, previous = 0, False, False, b""
    for chunk in _chunks(root, path):
        hasher.update(chunk)
        binary = binary if size else _NUL in chunk
        has_crlf = (
            has_crlf
            or (_CR in chunk and b"\r\n" in chunk)  # The first search is far quicker.
            or (size > 0 and previous[-1] == _CR and chunk.startswith(b"\n"))
        )
        size += len(chunk)
        previous = chunk
    crlf = HAS_CRLF | (STARTS_BINARY if binary else 0) if has_crlf else 0
    return hasher.hexdigest(), size, crlf


def hash_with_lf(root: str, path: str, crlf: int) -> Content:
    """The file as it would be with each CRLF turned into LF."""
    hasher = sha256()
    size = 0
    for chunk in _with_lf(_chunks(root, path)):
        hasher.update(chunk)
        size += len(chunk)
    return hasher.hexdigest(), size, crlf | TO_LF


def read_link(root: str, path: str, *, stored_as_file: bool) -> str:
    """Where links cannot be made, git checks each out as a file that holds its target."""
    if stored_as_file:
        return os.fsdecode(next(_chunks(root, path), b""))
    try:
        return os.readlink(f"{root}/{path}").replace(os.sep, "/")
    except OSError as error:
        raise unreadable(path, error) from error


def checked_pieces(root: str, path: str, digest: str, crlf: int) -> Iterator[bytes]:
    hasher = sha256()
    pending: list[bytes] = []
    held = 0
    chunks = _chunks(root, path)
    for chunk in _with_lf(chunks) if crlf & TO_LF else chunks:
        hasher.update(chunk)
        if (held := held + len(chunk)) > PIECE_BYTES:
            held -= PIECE_BYTES
            yield b"".join([*pending, chunk[:-held]])
            pending, chunk = [], chunk[-held:]
        pending.append(chunk)
    if hasher.hexdigest() != digest:
        raise _changed(path)
    if held:
        yield b"".join(pending)


def unreadable(path: str, error: OSError) -> Refusal:
    if isinstance(error, FileNotFoundError):
        return _changed(path)
    return Refusal(
        f"Cannot read {quoted(path or '.')}: {error.strerror}. Make it readable, or ignore it."
    )


def _changed(path: str) -> Refusal:
    detail = f"{quoted(path)} changed while the Snapshot was taken. Try again."
    return Refusal(detail, code="file_changed")


def _chunks(root: str, path: str) -> Iterator[bytes]:
    try:
        descriptor = os.open(f"{root}/{path}", _OPEN_FLAGS)
        try:
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                yield chunk
        finally:
            os.close(descriptor)
    except OSError as error:
        raise unreadable(path, error) from error


def _with_lf(chunks: Iterable[bytes]) -> Iterator[bytes]:
    held = b""
    for chunk in chunks:
        text = held + chunk
        held = b"\r" if text.endswith(b"\r") else b""  # The next chunk may start with its LF.
        yield text.removesuffix(held).replace(b"\r\n", b"\n")
    yield held
