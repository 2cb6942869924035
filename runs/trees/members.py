"""The members of a tar, tar.gz or zip, read from their headers alone."""

import gzip
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase, BytesIO
from typing import IO, NamedTuple, cast

from runs.errors import Refusal
from runs.trees.limits import MIB, PIECE_BYTES
from runs.trees.rules import LINK_TARGET_BYTES, quoted
from runs.trees.tree import EXECUTABLE, FILE, FOLDER, LINK

HARD_LINK = "h"

_COMMIT = re.compile(rb"[0-9a-f]{40}|[0-9a-f]{64}")
_TAR_HEADER_BYTES = 64 * 1024
_TAR_GLOBAL_FIELDS = 100
_TAR_PADDING_BYTES = 4 * MIB
_ZIP_FROM_UNIX = (3, 19)  # The format numbers macOS apart.
_ZIP_ENCRYPTED = 0x1
_ZIP_START = b"PK\x03\x04"
_ZIP_END = b"PK\x05\x06"
_ZIP_COUNT_OFFSET = 10
_ZIP64_COUNT = 0xFFFF


class Member(NamedTuple):
    name: str
    kind: str
    size: int = 0
    target: str = ""
    pieces: Callable[[], Iterator[bytes]] = partial(iter, ())
    """Reads a file. Going back in a tar.gz starts it over, so read members in order."""


def members_of(body: bytes) -> Iterator[Member]:
    with _refusing_damage():
        if body.startswith((_ZIP_START, _ZIP_END)):
            yield from _zip_members(body)
        elif body.startswith(b"\x1f\x8b"):
            yield from _tar_members(gzip.GzipFile(fileobj=BytesIO(body)))
        else:
            yield from _tar_members(BytesIO(body))


def is_from_git(body: bytes) -> bool:
    """`git archive` records its commit: in a tar's first header, or as a zip's comment."""
    with _refusing_damage():
        if body.startswith((_ZIP_START, _ZIP_END)):
            return bool(_COMMIT.fullmatch(zipfile.ZipFile(BytesIO(body)).comment))
        with tarfile.open(fileobj=BytesIO(body)) as archive:
            return bool(_COMMIT.fullmatch(archive.pax_headers.get("comment", "").encode()))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        name = error.object.decode(errors="surrogateescape")
        raise Refusal(f"The archive holds the name {quoted(name)}, which is not UTF-8.") from None
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        # The standard readers document only the errors above, but damage also raises these.
        EOFError,
        LookupError,
        OSError,
        OverflowError,
        RuntimeError,
        ValueError,
    ) as error:
        raise _damaged(str(error) or "it ends early") from error


def _damaged(cause: str) -> Refusal:
    return Refusal(f"The archive is damaged, or is not a tar, tar.gz or zip: {cause[:300]}.")


def _special(name: str) -> Refusal:
    return Refusal(f"The archive's {quoted(name)} is not a regular file, a folder or a link.")


def _file_kind(mode: int) -> str:
    return EXECUTABLE if mode & stat.S_IXUSR else FILE


def _pieces(stream: IO[bytes] | BufferedIOBase, size: int) -> Iterator[bytes]:
    for start in range(0, size, PIECE_BYTES):
        length = min(PIECE_BYTES, size - start)
        piece = stream.read(length)
        if len(piece) != length:
            raise _damaged("a file is shorter than its header says")
        yield piece


class _TarHeaders:
    """The stream as `tarfile` sees it, which would read a header of any size into memory."""

    def __init__(self, stream: BufferedIOBase) -> None:
        self.seek = stream.seek
        self.tell = stream.tell
        self._stream = stream
        self.allowance = _TAR_HEADER_BYTES
        self.last_read = b""

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self.allowance:
            raise _damaged(f"a member's headers take more than {_TAR_HEADER_BYTES:,} bytes")
        self.allowance -= size
        self.last_read = self._stream.read(size)
        return self.last_read


def _tar_members(stream: BufferedIOBase) -> Iterator[Member]:
    headers = _TarHeaders(stream)
    archive = tarfile.TarFile(fileobj=cast(IO[bytes], headers), encoding="utf-8")
    while header := archive.next():
        if header.size < 0 or archive.offset < header.offset_data:
            raise _damaged(f"{quoted(header.name)} has a negative size")
        if len(archive.pax_headers) > _TAR_GLOBAL_FIELDS:
            raise _damaged(f"it has more than {_TAR_GLOBAL_FIELDS} global header fields")
        yield _tar_member(header, stream)
        headers.allowance = _TAR_HEADER_BYTES
        archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
    # `tarfile` takes a cut or a bad header for the end, which would drop files in silence.
    if headers.last_read != bytes(tarfile.BLOCKSIZE):
        raise _damaged("it is cut short or has a bad header")
    # Reading to the very end also checks gzip's checksum.
    if stream.read(_TAR_PADDING_BYTES).strip(b"\0") or stream.read(1):
        raise _damaged("it goes on after its end marker")


def _tar_member(header: tarfile.TarInfo, stream: BufferedIOBase) -> Member:
    if header.isdir():
        return Member(header.name, FOLDER)
    if header.issym() or header.islnk():
        return Member(header.name, LINK if header.issym() else HARD_LINK, target=header.linkname)
    if header.issparse():
        raise Refusal(f"The archive stores {quoted(header.name)} as a sparse file. Store it whole.")
    if not header.isreg():
        raise _special(header.name)
    pieces = partial(_tar_pieces, stream, header.offset_data, header.size)
    return Member(header.name, _file_kind(header.mode), header.size, pieces=pieces)


def _tar_pieces(stream: BufferedIOBase, offset: int, size: int) -> Iterator[bytes]:
    with _refusing_damage():
        stream.seek(offset)
        yield from _pieces(stream, size)


def _zip_members(body: bytes) -> Iterator[Member]:
    # Info-ZIP and macOS write UTF-8 names without setting the flag that says so.
    archive = zipfile.ZipFile(BytesIO(body), metadata_encoding="utf-8")
    headers = archive.infolist()
    # `zipfile` ignores the end record's count, so one bad length would drop files in silence.
    count_at = body.rindex(_ZIP_END) + _ZIP_COUNT_OFFSET
    count = int.from_bytes(body[count_at : count_at + 2], "little")
    if count not in (len(headers) % 2**16, _ZIP64_COUNT):
        raise _damaged(f"it lists {len(headers):,} of its {count:,} members")
    if sum(header.compress_size for header in headers) > len(body):
        raise _damaged("its members overlap")
    for header in headers:
        yield _zip_member(header, archive)


def _zip_member(header: zipfile.ZipInfo, archive: zipfile.ZipFile) -> Member:
    name = header.orig_filename
    from_unix = header.create_system in _ZIP_FROM_UNIX
    mode = header.external_attr >> 16 if from_unix else 0
    if header.flag_bits & _ZIP_ENCRYPTED:
        raise Refusal(f"The archive's {quoted(name)} is encrypted. Send it without a password.")
    if "\\" in name and not from_unix:
        raise Refusal(f"The archive's {quoted(name)} has a backslash, where zip requires a slash.")
    if name.endswith("/"):
        if header.file_size:
            raise _damaged(f"the folder {quoted(name)} has the contents of a file")
        return Member(name, FOLDER)
    # `zipfile` cannot bound the memory that the other methods expand into.
    if header.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refusal(f"The archive's {quoted(name)} is compressed by a method other than deflate.")
    if stat.S_ISLNK(mode):
        with archive.open(header) as stream:
            target = stream.read(LINK_TARGET_BYTES + 1)
        return Member(name, LINK, target=target.decode(errors="surrogateescape"))
    if stat.S_IFMT(mode) not in (0, stat.S_IFREG):
        raise _special(name)
    pieces = partial(_zip_pieces, archive, header)
    return Member(name, _file_kind(mode), header.file_size, pieces=pieces)


def _zip_pieces(archive: zipfile.ZipFile, header: zipfile.ZipInfo) -> Iterator[bytes]:
    with _refusing_damage(), archive.open(header) as stream:
        yield from _pieces(stream, header.file_size)
        stream.read(1)  # Checks the checksum of a file that claims to be empty.
