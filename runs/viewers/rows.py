"""Two versions laid beside each other, and which of their rows a page shows."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import repeat, zip_longest
from typing import NamedTuple

from runs.viewers.edits import Edit, edits

CONTEXT = 3
_SHORTEST_GAP = 3
_MOST_WEIGHED_PAIRS = 400
_WORD = re.compile(r"\w+")


class Row(NamedTuple):
    """An item of either version or of both, by index."""

    old: int | None
    new: int | None
    same: bool


def rows_of(old: Sequence[str], new: Sequence[str]) -> list[Row]:
    """Every item of each version is in exactly one row, in order."""
    rows: list[Row] = []
    i = j = 0
    for edit in [*edits(old, new), Edit(range(len(old), len(old)), range(len(new), len(new)))]:
        rows += map(Row, range(i, edit.old.start), range(j, edit.new.start), repeat(True))
        rows += _paired(old, new, edit)
        i, j = edit.old.stop, edit.new.stop
    return rows


def near_changes(rows: Sequence[Row]) -> list[int]:
    """The indexes of the rows that are not folded away."""
    return around([at for at, row in enumerate(rows) if not row.same], len(rows))


def around(indexes: Collection[int], length: int) -> list[int]:
    """These with their context. A gap too short to be worth a click is filled."""
    shown: list[int] = []
    for at in sorted(indexes):
        reached = shown[-1] + 1 if shown else 0
        start = at - CONTEXT if at - CONTEXT - reached >= _SHORTEST_GAP else reached
        end = at + CONTEXT + 1
        shown += range(start, end if length - end >= _SHORTEST_GAP else length)
    return shown


def stretches(shown: Sequence[int], within: range) -> Iterator[tuple[range, bool]]:
    """`within`, cut into runs of rows that are shown, and of rows that are folded."""
    start = end = within.start
    for at in shown:
        if at > end:
            if end > start:
                yield range(start, end), True
            yield range(end, at), False
            start = at
        end = at + 1
    if end > start:
        yield range(start, end), True
    if end < within.stop:
        yield range(end, within.stop), False


def _paired(old: Sequence[str], new: Sequence[str], edit: Edit) -> list[Row]:
    """Each item beside the one that it most likely became."""
    if len(edit.old) != len(edit.new) and 1 < len(edit.old) * len(edit.new) <= _MOST_WEIGHED_PAIRS:
        before = {i: set(_WORD.findall(old[i], 0, 500)) for i in edit.old}
        after = {j: set(_WORD.findall(new[j], 0, 500)) for j in edit.new}
        likeness, i, j = max(
            (len(these & those) / (len(these | those) or 1), i, j)
            for i, these in before.items()
            for j, those in after.items()
        )
        if likeness >= 0.4:
            above = Edit(range(edit.old.start, i), range(edit.new.start, j))
            below = Edit(range(i + 1, edit.old.stop), range(j + 1, edit.new.stop))
            return [*_paired(old, new, above), Row(i, j, False), *_paired(old, new, below)]
    return [Row(i, j, False) for i, j in zip_longest(edit.old, edit.new)]
