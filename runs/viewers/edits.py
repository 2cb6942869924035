"""The difference between two sequences: of lines, of words, or of a table's rows.

Items that occur once on each side are matched first (patience), and what lies between them by
Myers's algorithm. The work is bounded: where it runs out, a stretch counts as replaced whole.
So a difference can be larger than it had to be, but never lacks anything.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

Items = Sequence[Hashable]
Match = tuple[int, int, int]
"""Where equal items start in the old and the new sequence, and how many they are."""

_STEPS_AN_ITEM = 40
_MOST_STEPS = 1_000_000


class Edit(NamedTuple):
    """These items of the old sequence give way to those of the new. Either may be empty."""

    old: range
    new: range


def edits(old: Items, new: Items) -> list[Edit]:
    """In order. Between them the sequences are equal."""
    found, i, j = [], 0, 0
    matches = sorted(match for match in _matches(old, new) if match[2])
    for next_i, next_j, length in [*matches, (len(old), len(new), 0)]:
        if next_i > i or next_j > j:
            found.append(Edit(range(i, next_i), range(j, next_j)))
        i, j = next_i + length, next_j + length
    return found


def _matches(old: Items, new: Items) -> Iterator[Match]:
    steps = min(_STEPS_AN_ITEM * (len(old) + len(new) + 100), _MOST_STEPS)
    stretches = [(0, len(old), 0, len(new))]
    while stretches:
        i, old_end, j, new_end = stretches.pop()
        head = _in_common(old[i:old_end], new[j:new_end])
        yield i, j, head
        i, j = i + head, j + head
        tail = _in_common(old[i:old_end][::-1], new[j:new_end][::-1])
        old_end, new_end = old_end - tail, new_end - tail
        yield old_end, new_end, tail
        if i == old_end or j == new_end or steps <= 0:
            continue
        before, after = old[i:old_end], new[j:new_end]
        steps -= len(before) + len(after)
        if set(before).isdisjoint(after):
            continue
        if anchors := _unique_matches(before, after):
            for x, y, length in [(i + x, j + y, length) for x, y, length in anchors]:
                yield x, y, length
                stretches.append((i, x, j, y))
                i, j = x + length, y + length
            stretches.append((i, old_end, j, new_end))
        else:
            matches, steps = _myers(before, after, steps)
            yield from ((i + x, j + y, length) for x, y, length in matches)


def _in_common(old: Items, new: Items) -> int:
    """How many items both start with."""
    return next(compress(count(), map(ne, old, new)), min(len(old), len(new)))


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
    chain: list[Match] = []
    last = ends[-1] if ends else -1
    while last >= 0:
        x, previous = origins[last]
        adjoins = chain and chain[-1][0] == x + 1 and chain[-1][1] == last + 1
        chain.append((x, last, chain.pop()[2] + 1 if adjoins else 1))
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
        yield start, start - diagonal, end - start
        diagonal, end = previous, front[previous]
