"""Ids may be any text. These are their forms as folders, and as the id of a cell."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from runs.trees.tree import digest_of

_LONGEST = 100
_UNSAFE = re.compile(r"[^A-Za-z0-9_-]")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def folder_names(ids: Sequence[str]) -> list[str]:
    """A name for each id, distinct even on a disk that ignores letter case."""
    names = [_UNSAFE.sub("_", each[:_LONGEST]) for each in ids]
    uses = Counter(map(str.lower, names))
    # No plain name has a `~`, so one with a digest cannot clash with them.
    return [
        f"{name}~{digest_of(each.encode())[:16]}"
        if uses[name.lower()] > 1 or _WINDOWS_DEVICE.fullmatch(name.lower())
        else name
        for each, name in zip(ids, names, strict=True)
    ]


def stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path.rstrip("/")))[0]


def cell_id(scenario_id: str, variant_id: str) -> str:
    return f"{_escaped(scenario_id)}::{_escaped(variant_id)}"


def _escaped(name: str) -> str:
    """Colons are escaped only where they could be read as the `::` between two ids."""
    name = name.replace("\\", "\\\\")
    return name.replace(":", "\\:") if "::" in f":{name}:" else name
