"""The obligations of an Eval with `each`, one for every file, told as one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from artifactize.cli.views.words import count, some_of

T = TypeVar("T")
_MOST_FILES = 3


def folded(
    items: Iterable[T], id_of: Callable[[T], str], alike: Callable[[T], Hashable]
) -> list[tuple[str, T]]:
    """The first of each group of one family's `alike` items, with a name for the whole group."""
    groups: defaultdict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        family, _, file = id_of(item).partition(":")
        groups[(family, alike(item)) if file else len(groups)].append(item)
    return [(_name([*map(id_of, group)]), group[0]) for group in groups.values()]


def names_of(evals: Iterable[str]) -> list[str]:
    return [name for name, _ in folded(evals, str, lambda _: None)]


def _name(evals: Sequence[str]) -> str:
    if len(evals) == 1:
        return evals[0]
    files = some_of([each.partition(":")[2] for each in evals], _MOST_FILES)
    return f"{evals[0].partition(':')[0]} ({count(len(evals), 'file')}: {files})"
