"""The files that a command leaves for its caller."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

_MOST_FILES = 1000


def collect(folder: str, room: int) -> dict[str, bytes]:
    """The regular files below `folder` that fit in `room` bytes. No link is followed."""
    files: dict[str, bytes] = {}
    with suppress(OSError):
        for path, parent in islice(_names(folder), _MOST_FILES):
            with suppress(OSError):
                content = _read(os.path.basename(path), parent, room)
                if content is not None:
                    files[os.path.relpath(path, folder)] = content
                    room -= len(content)
    return files


def _names(folder: str) -> Iterator[tuple[str, int]]:
    for path, _, names, descriptor in os.fwalk(folder):
        for name in sorted(names):
            yield f"{path}/{name}", descriptor


def _read(name: str, parent: int, room: int) -> bytes | None:
    # Without O_NONBLOCK, opening a named pipe would wait forever.
    with open(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as file:
        status = os.fstat(file.fileno())
        return file.read(room) if stat.S_ISREG(status.st_mode) and status.st_size <= room else None
