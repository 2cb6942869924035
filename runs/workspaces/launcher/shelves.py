"""Moving files between a workspace and a shelf beside it, which commands cannot reach."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from runs.workspaces.removal import remove

_USE_PER_WALK = 20
"""A shelf is measured again once its commands have taken so many times as long as measuring did."""


@dataclass
class _Measure:
    size: int
    due_in: float
    """Seconds of use."""
    used_at: float


class Stock:
    """How large each shelf is. A large one is seldom walked, and only after it was used."""

    def __init__(self) -> None:
        self._measures: dict[str, _Measure] = {}

    def note_use(self, shelf: str, seconds: float) -> None:
        if measure := self._measures.get(shelf):
            measure.due_in -= seconds
            measure.used_at = time.monotonic()

    def of(self, shelves: Iterable[str]) -> dict[str, tuple[int, float]]:
        """The size of each, and when it was last used. All others are forgotten."""
        known, self._measures = self._measures, {}
        for shelf in shelves:
            measure = known.get(shelf)
            self._measures[shelf] = measure if measure and measure.due_in > 0 else _measure(shelf)
        return {shelf: (each.size, each.used_at) for shelf, each in self._measures.items()}


def shelves_of(workspace: str) -> str:
    return f"{workspace}.shelves"


def take_out(path: str, shelved: str) -> None:
    """Move what is at `path` to the shelf, unless a command has made that impossible."""
    with suppress(OSError):
        if _has_plain_parents(path):
            if stat.S_ISDIR(mode := os.lstat(path).st_mode):
                os.chmod(path, mode | stat.S_IRWXU)  # A folder must be writable to be moved.
            os.rename(path, shelved)


def put_back(shelved: str, path: str) -> None:
    if os.path.lexists(shelved) and _has_plain_parents(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        remove(path)
        os.rename(shelved, path)


def _measure(shelf: str) -> _Measure:
    began, size, pending = time.monotonic(), 0, [shelf]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    pending.append(entry.path)
                    size += status.st_blocks * 512
                else:  # Build tools link one file into several places.
                    size += status.st_blocks * 512 // status.st_nlink
    ended = time.monotonic()
    return _Measure(size, (ended - began) * _USE_PER_WALK, ended)


def _has_plain_parents(path: str) -> bool:
    parent = os.path.dirname(path)
    return os.path.realpath(parent) == parent
