"""The files that a command leaves for its caller."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress

_MOST_FILES = 1000


def collect(folder: str, room: int) -> tuple[dict[str, bytes], int]:
    """The regular files below `folder` that fit in `room` bytes, and how many did not."""
    files: dict[str, bytes] = {}
    left_out = 0
    with suppress(OSError, RecursionError):
        for path, parent in _names(folder):
            with suppress(OSError):
                name = os.path.basename(path)
                status = os.lstat(name, dir_fd=parent)
                if not stat.S_ISREG(status.st_mode):
                    continue
                left_out += 1
                if len(files) < _MOST_FILES and status.st_size <= room:
                    content = files[os.path.relpath(path, folder)] = _read(name, parent, room)
                    room -= len(content)
                    left_out -= 1
    return files, left_out


def _names(folder: str) -> Iterator[tuple[str, int]]:
    for path, _, names, descriptor in os.fwalk(folder):
        for name in sorted(names):
            yield f"{path}/{name}", descriptor


def _read(name: str, parent: int, room: int) -> bytes:
    with open(os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent), "rb") as file:
        return file.read(room)
