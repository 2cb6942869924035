"""The cap on the disk that a worker's workspaces, caches and setups take."""

import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from runs.trees.tree import Entry

GIB = 1024**3
MOST_BYTES = 20 * GIB
_BLOCK = 4096


class Occupant(Protocol):
    used_at: float
    tree_bytes: int
    shelves: Mapping[str, tuple[int, float]]
    """The size of each cache and of each setup's products, and when it was last used."""


class Eviction(NamedTuple):
    used_at: float
    is_whole: bool
    place: int
    """Of the workspace among the idle ones."""
    shelf: str
    size: int


def default_cap(folder: Path) -> int:
    return min(MOST_BYTES, shutil.disk_usage(folder).total // 4)


def bytes_on_disk(entry: Entry | None) -> int:
    """In whole blocks, since most files are far smaller than one."""
    return (entry.size // _BLOCK + 1) * _BLOCK if entry else 0


def size_of(occupant: Occupant) -> int:
    return occupant.tree_bytes + sum(size for size, _ in occupant.shelves.values())


def evictions(idle: Iterable[Occupant], excess: int, unused_since: float) -> list[Eviction]:
    """The least recently used, until `excess` is freed. A workspace goes after all its shelves."""
    candidates = []
    for place, each in enumerate(idle):
        candidates.append(Eviction(each.used_at, True, place, "", each.tree_bytes))
        for shelf, (size, used_at) in each.shelves.items():
            candidates.append(Eviction(min(used_at, each.used_at), False, place, shelf, size))
    chosen = []
    for candidate in sorted(candidates):
        if excess <= 0 or candidate.used_at > unused_since:
            break
        chosen.append(candidate)
        excess -= candidate.size
    return chosen
