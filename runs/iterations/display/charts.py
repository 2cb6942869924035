"""Where a chart's marks go. Places are percentages, so that it stretches and its text does not."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import ceil, floor, log10
from typing import NamedTuple

Wording = Callable[[float], str]

MOST_STEPS = 4
LONGEST_LABEL = 22

# In percent of the smallest plot, which is a phone's.
_LETTER_WIDTH = 2.5
_LINE_HEIGHT = 8.0
_DOT_WIDTH = 5.0


class Tick(NamedTuple):
    at: float
    label: str


class Scale(NamedTuple):
    """From zero to a round number, so that a small difference never looks large."""

    step: float
    steps: int

    @classmethod
    def to_hold(cls, values: Iterable[float], smallest_step: float) -> "Scale":
        highest = max([*values, smallest_step])
        rough = max(highest / MOST_STEPS, smallest_step)
        unit = 10.0 ** floor(log10(rough))
        step = next(unit * factor for factor in (1, 2, 5, 10, 20) if unit * factor >= rough)
        return cls(step, ceil(round(highest / step, 9)))

    def across(self, value: float) -> float:
        return round(value / self.step / self.steps * 100, 2)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 2)

    def ticks(self, place: Callable[[float], float], wording: Wording) -> list[Tick]:
        values = (self.step * count for count in range(self.steps + 1))
        return [Tick(place(value), wording(value)) for value in values]


class Axis(NamedTuple):
    wording: Wording
    smallest_step: float = 1


class Point(NamedTuple):
    rank: int
    name: str
    x: float
    y: float


class Label(NamedTuple):
    text: str
    y: float
    on_left: bool


class Dot(NamedTuple):
    x: float
    y: float
    rank: int
    """The best of the points that fall on it."""
    title: str
    label: Label | None


class Scatter(NamedTuple):
    columns: list[Tick]
    rows: list[Tick]
    dots: list[Dot]
    """The best last, so that it is drawn on top."""


class _Box(NamedTuple):
    left: float
    right: float
    y: float

    def touches(self, other: "_Box") -> bool:
        level = abs(self.y - other.y) < _LINE_HEIGHT
        return level and self.left < other.right and other.left < self.right


def scatter(points: Sequence[Point], x: Axis, y: Axis) -> Scatter:
    """Of a few points, best first. Those in one place share a dot; no label covers anything."""
    wide = Scale.to_hold((point.x for point in points), x.smallest_step)
    high = Scale.to_hold((point.y for point in points), y.smallest_step)
    places: dict[tuple[float, float], list[Point]] = {}
    for point in points:
        places.setdefault((wide.across(point.x), high.down(point.y)), []).append(point)
    taken = [_Box(left - _DOT_WIDTH, left + _DOT_WIDTH, top) for left, top in places]
    dots = []
    for (left, top), (best, *others) in places.items():
        names = ", ".join(point.name for point in (best, *others))
        title = f"{names}: drift {y.wording(best.y)}, {x.wording(best.x)}"
        text = _clipped(best.name) + (f" +{len(others)}" if others else "")
        dots.append(Dot(left, top, best.rank, title, _label(text, left, top, taken)))
    columns, rows = wide.ticks(wide.across, x.wording), high.ticks(high.down, y.wording)
    return Scatter(columns, rows, dots[::-1])


def _clipped(name: str) -> str:
    return name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}…"


def _label(text: str, x: float, y: float, taken: list[_Box]) -> Label | None:
    """In the first free place beside its dot, which is then taken."""
    width = len(text) * _LETTER_WIDTH
    for shift in (0, -_LINE_HEIGHT - 0.1, _LINE_HEIGHT + 0.1):
        for on_left in (False, True):
            left = x - _DOT_WIDTH - width - 0.1 if on_left else x + _DOT_WIDTH + 0.1
            box = _Box(left, left + width, round(y + shift, 2))
            inside = box.left >= 0 and box.right <= 100 + _DOT_WIDTH and box.y <= 100
            if inside and not any(map(box.touches, taken)):
                taken.append(box)
                return Label(text, box.y, on_left)
    return None


class Reading(NamedTuple):
    name: str
    url: str
    value: float | None
    """None where it is not known, which leaves a gap."""


class Stop(NamedTuple):
    x: float
    y: float
    title: str
    url: str


class Trend(NamedTuple):
    rows: list[Tick]
    stops: list[Stop]
    segments: list[tuple[Stop, Stop]]
    latest: str | None


def trend(readings: Sequence[Reading], y: Axis) -> Trend:
    """Of one or more readings, oldest first, evenly spaced."""
    high = Scale.to_hold((each.value or 0 for each in readings), y.smallest_step)
    stops = [
        None
        if value is None
        else Stop(
            round((place + 0.5) / len(readings) * 100, 2),
            high.down(value),
            f"{name}: {y.wording(value)}",
            url,
        )
        for place, (name, url, value) in enumerate(readings)
    ]
    segments = [(start, end) for start, end in pairwise(stops) if start and end]
    latest = readings[-1].value
    return Trend(
        high.ticks(high.down, y.wording),
        [stop for stop in stops if stop],
        segments,
        None if latest is None else y.wording(latest),
    )
