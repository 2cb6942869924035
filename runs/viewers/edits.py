"""The difference between two sequences: of lines, of words, or of a table's rows.

Items that occur once on each side are matched first (patience), and what lies between them by
Myers's algorithm. The work is bounded: where it runs out, a stretch counts as replaced whole.
So a difference can be larger than it had to be, but never lacks anything.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

Items = Sequence[Hashable]
Match = tuple[int, int]

_STEPS_AN_ITEM = 40
_MOST_STEPS = 1_000_000


class Edit(NamedTuple):
    """These items of the old sequence give way to those of the new. Either may be empty."""

    old: range
    new: range


def edits(old: Items, new: Items) -> list[Edit]:
    """In order. Between them the sequences are equal."""
    found, i, j = [], 0, 0
    for next_i, next_j in [*sorted(_matches(old, new)), (len(old), len(new))]:
        if next_i > i or next_j > j:
            found.append(Edit(range(i, next_i), range(j, next_j)))
        i, j = next_i + 1, next_j + 1
    return found


def _matches(old: Items, new: Items) -> Iterator[Match]:
    steps = min(_STEPS_AN_ITEM * (len(old) + len(new) + 100), _MOST_STEPS)
    stretches = [(0, len(old), 0, len(new))]
    while stretches:
        i, old_end, j, new_end = stretches.pop()
        while i < old_end and j < new_end and old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
        while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            yield old_end, new_end
        if i == old_end or j == new_end or steps <= 0:
            continue
        before, after = old[i:old_end], new[j:new_end]
        steps -= len(before) + len(after)
        if set(before).isdisjoint(after):
            continue
        if anchors := _unique_matches(before, after):
            for x, y in [(i + x, j + y) for x, y in anchors]:
                yield x, y
                if x > i and y > j:
                    stretches.append((i, x, j, y))
                i, j = x + 1, y + 1
            stretches.append((i, old_end, j, new_end))
        else:
            matches, steps = _myers(before, after, steps)
            yield from ((i + x, j + y) for x, y in matches)


def _unique_matches(old: Items, new: Items) -> list[Match]:
    """The longest chain of items that occur once on each side, in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: y for y, item in enumerate(new) if in_new[item] == 1}
    ends: list[int] = []
    origins: dict[int, tuple[int, int]] = {}
    for x, item in enumerate(old):
        if (y := places.get(item)) is not None and in_old[item] == 1:
            pile = bisect_left(ends, y)
            origins[y] = x, ends[pile - 1] if pile else -1
            ends[pile : pile + 1] = [y]
    chain, last = [], ends[-1] if ends else -1
    while last >= 0:
        x, previous = origins[last]
        chain.append((x, last))
        last = previous
    return chain[::-1]


def _myers(old: Items, new: Items, steps: int) -> tuple[list[Match], int]:
    """The matches of a shortest edit script, or none if that takes too long; and the steps left."""
    fronts = [{1: 0}]  # After each number of edits, how far each diagonal has come.
    while steps > 0:
        distance, front = len(fronts) - 1, {}
        for diagonal in range(-distance, distance + 1, 2):
            x = start = _step(fronts[-1], diagonal)[1]
            while x < len(old) and x - diagonal < len(new) and old[x] == new[x - diagonal]:
                x += 1
            front[diagonal] = x
            steps -= 1 + x - start
            if x >= len(old) and x - diagonal >= len(new):
                return list(_retrace(fronts, diagonal, x)), steps
        fronts.append(front)
    return [], 0


def _step(front: dict[int, int], diagonal: int) -> tuple[int, int]:
    """From which diagonal one more edit leads furthest onto this one, and to where."""
    inserting, deleting = front.get(diagonal + 1, -1), front.get(diagonal - 1, -2) + 1
    return (diagonal + 1, inserting) if inserting >= deleting else (diagonal - 1, deleting)


def _retrace(fronts: list[dict[int, int]], diagonal: int, end: int) -> Iterator[Match]:
    for front in reversed(fronts):
        previous, start = _step(front, diagonal)
        yield from ((x, x - diagonal) for x in range(start, end))
        diagonal, end = previous, front[previous]
