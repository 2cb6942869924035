"""Where the boxes and lines of a small graph go: each box to the right of all that it needs."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

Needs = Mapping[str, Collection[str]]
"""Without cycles."""

WIDTH, HEIGHT = 144, 36
COLUMN_GAP, ROW_GAP = 36, 12


class Line(NamedTuple):
    needed: str
    needer: str
    path: str


class Layout(NamedTuple):
    width: int
    height: int
    corners: dict[str, tuple[int, int]]
    lines: list[Line]


def depths(needs: Needs) -> dict[str, int]:
    """The length of the longest chain before each."""
    found: dict[str, int] = {}
    for name in TopologicalSorter(needs).static_order():
        found[name] = max((found[each] + 1 for each in needs[name]), default=0)
    return found


def lay_out(needs: Needs) -> Layout:
    depth = depths(needs)
    columns: defaultdict[int, list[Hashable]] = defaultdict(list)
    for name in sorted(needs):
        columns[depth[name]].append(name)
    # A line gets a place of its own in each column that it crosses, so no box covers it.
    before: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    routes: dict[tuple[str, str], list[Hashable]] = {}
    for needed, needer in _essential(needs, depth):
        crossings = [(needed, at) for at in range(depth[needed] + 1, depth[needer])]
        for crossing in crossings:
            if crossing not in before:
                columns[crossing[1]].append(crossing)
        routes[needed, needer] = [needed, *crossings, needer]
        for left, right in pairwise(routes[needed, needer]):
            before[right].append(left)

    middles: dict[Hashable, int] = {}
    for at in sorted(columns):
        middles |= _stack(columns[at], before, middles)
    return Layout(
        width=len(columns) * (WIDTH + COLUMN_GAP) - COLUMN_GAP,
        height=max(middles.values(), default=0) + HEIGHT // 2,
        corners={name: (_left(depth[name]), middles[name] - HEIGHT // 2) for name in sorted(needs)},
        lines=[
            Line(*ends, _path(depth[ends[0]], [middles[stop] for stop in route]))
            for ends, route in routes.items()
        ],
    )


def _essential(needs: Needs, depth: Mapping[str, int]) -> list[tuple[str, str]]:
    """Without the lines that others already imply."""
    upstream: dict[str, set[str]] = {}
    lines = []
    for name in sorted(needs, key=lambda each: (depth[each], each)):
        implied = {far for near in needs[name] for far in upstream[near]}
        upstream[name] = implied | set(needs[name])
        lines += [(near, name) for near in sorted(needs[name]) if near not in implied]
    return lines


def _stack(
    column: list[Hashable],
    before: Mapping[Hashable, list[Hashable]],
    middles: Mapping[Hashable, int],
) -> dict[Hashable, int]:
    """Each as level with what it needs as the ones above it allow."""
    wished = {each: fmean([middles[left] for left in before[each]] or [0]) for each in column}
    placed, free = {}, 0
    for each in sorted(column, key=wished.__getitem__):
        half = HEIGHT // 2 if isinstance(each, str) else 0
        placed[each] = max(round(wished[each]), free + half)
        free = placed[each] + half + ROW_GAP
    return placed


def _left(column: int) -> int:
    return column * (WIDTH + COLUMN_GAP)


def _path(first_column: int, heights: list[int]) -> str:
    steps = [f"M{_left(first_column) + WIDTH} {heights[0]}"]
    for column, (start, end) in enumerate(pairwise(heights), first_column + 1):
        left, right = _left(column) - COLUMN_GAP, _left(column)
        bend = (left + right) // 2
        steps.append(f"H{left}C{bend} {start} {bend} {end} {right} {end}")
    return "".join(steps)
