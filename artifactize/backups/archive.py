"""The backup file: a zip, whose comment is the SHA-256 of all the bytes before it.

Every later version must read what this one writes. Add to the format, and change none of it.
"""

import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import msgspec

from runs.errors import Refusal
from runs.trees.limits import MIB

FORMAT = 1
_MARKER = "artifactize-backup"
"""The first member, which holds the format's number."""
_FIRST_NAME_AT = 30
_MANIFEST, _SECRET_KEY = "manifest.json", "secret_key"
_SEAL_BYTES = 64
_LENGTH_BYTES = 8
_SAMPLE_BYTES = 64 * 1024

Batch = list[Any]
"""Of rows, each a sequence of values in the order of its Table's columns."""


class Table(msgspec.Struct, frozen=True):
    columns: list[str]
    rows: int
    last_id: int | None
    """The highest ever given out. A pruned row's id must not come to name another."""


class Loss(msgspec.Struct, frozen=True):
    """A file that was already missing or damaged when the backup was made."""

    project: str
    digest: str
    cause: str


class Manifest(msgspec.Struct, frozen=True):
    version: str
    made_at: datetime
    database: str
    was_running: bool
    """A worker was up, and so went on to send whatever was due."""
    key_digest: str
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    files: list[str]
    losses: list[Loss]
    unreadable_secrets: int
    """Those that were encrypted under another key than the backup's."""

    @property
    def is_whole(self) -> bool:
        return not (self.losses or self.unreadable_secrets)

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


class Writer:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._zip = ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1)
        self._zip.writestr(_MARKER, str(FORMAT))

    def add_table(self, name: str, batches: Iterable[Batch]) -> int:
        """Returns the number of rows."""
        rows = 0
        with self._zip.open(f"tables/{name}", "w", force_zip64=True) as member:
            for batch in batches:
                packed = msgspec.msgpack.encode(batch)
                member.write(len(packed).to_bytes(_LENGTH_BYTES))
                member.write(packed)
                rows += len(batch)
        return rows

    def add_file(self, location: str, content: bytes) -> None:
        # Most large files are compressed already, and trying again is the slowest step of all.
        sample = content[:_SAMPLE_BYTES]
        shrinks = len(zlib.compress(sample, 1)) < 0.9 * len(sample)
        self._zip.writestr(f"content/{location}", content, ZIP_DEFLATED if shrinks else ZIP_STORED)

    def add_secret_key(self, key: str) -> None:
        self._zip.writestr(_SECRET_KEY, key)

    def seal(self, manifest: Manifest) -> None:
        self._zip.writestr(_MANIFEST, msgspec.json.encode(manifest))
        self._zip.comment = bytes(_SEAL_BYTES)
        self._zip.close()
        self._file.write(_due_seal(self._file))
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._zip.close()


class Reader:
    def __init__(self, archive: ZipFile) -> None:
        self._zip = archive
        self.manifest = msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)

    def batches(self, name: str) -> Iterator[Batch]:
        with self._zip.open(f"tables/{name}") as member:
            while length := member.read(_LENGTH_BYTES):
                yield msgspec.msgpack.decode(member.read(int.from_bytes(length)))

    def file(self, location: str) -> bytes:
        return self._zip.read(f"content/{location}")

    def secret_key(self) -> str | None:
        is_there = _SECRET_KEY in self._zip.namelist()
        return self._zip.read(_SECRET_KEY).decode() if is_there else None


@contextmanager
def opened(path: Path) -> Iterator[Reader]:
    """Nothing is parsed before every byte has been checked."""
    try:
        if path.exists() and not path.is_file():
            raise Refusal(f"{path} is not a file. A backup is the one file that `backup` wrote.")
        file = path.open("rb")
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        if not _begins_as_backup(file):
            raise Refusal(
                f"{path} is not a file that `artifactize backup` wrote. "
                "If it has been compressed or encrypted since, undo that first.",
                code="not_a_backup",
            )
        if _due_seal(file) != file.read():
            raise Refusal(
                f"{path} is cut short or altered: its checksum does not match. Use another copy.",
                code="damaged_backup",
            )
        with ZipFile(file) as archive:
            if int(archive.read(_MARKER)) > FORMAT:
                raise TooNew(str(path))
            yield Reader(archive)


class TooNew(Refusal):
    code = "newer_version"

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is from a newer version of artifactize. Upgrade this one first.")


def _begins_as_backup(file: IO[bytes]) -> bool:
    file.seek(_FIRST_NAME_AT)
    return file.read(len(_MARKER)) == _MARKER.encode()


def key_digest(secret_key: str) -> str:
    return sha256(f"{_MARKER} {secret_key}".encode()).hexdigest()


def _due_seal(file: IO[bytes]) -> bytes:
    """Leaves the file at the place of its seal."""
    left, whole = file.seek(0, os.SEEK_END) - _SEAL_BYTES, sha256()
    file.seek(0)
    while left > 0 and (chunk := file.read(min(left, MIB))):
        whole.update(chunk)
        left -= len(chunk)
    return whole.hexdigest().encode()
