"""Where the dots and labels of a scatter plot go."""

from collections.abc import Sequence
from typing import NamedTuple

from runs.charts import Axis, Scale, Tick

LONGEST_LABEL = 22

# In percent of the smallest plot, which is a phone's.
_LETTER_WIDTH = 2.5
_LINE_HEIGHT = 8.0
_DOT_WIDTH = 5.0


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
