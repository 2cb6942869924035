"""Where the dots and labels of a scatter plot go."""

from collections.abc import Collection, Sequence
from itertools import product
from math import hypot
from typing import NamedTuple

from runs.charts import Axis, Scale, Tick

LONGEST_LABEL = 22

# In percent of the smallest plot, which is a phone's.
_LETTER_WIDTH = 2.7
_LINE_HEIGHT = 8.0
_DOT_WIDTH = 5.0


class Place(NamedTuple):
    x: float
    y: float

    def dots_from(self, other: "Place") -> float:
        return hypot((self.x - other.x) / _APART.x, (self.y - other.y) / _APART.y)


_APART = Place(8.0, 10.5)
_STEPS = sorted(
    product((0, 0.5, -0.5, 1, -1, 1.5, -1.5), repeat=2),
    key=lambda step: (hypot(*step), abs(step[1])),
)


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
    moved_from: Place | None
    """Where it belongs, if a better one stands there."""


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


def scatter(points: Sequence[Point], x: Axis, y: Axis, measure: str = "drift") -> Scatter:
    """Of a few points, best first. No dot covers another, and no label covers anything."""
    wide = Scale.to_hold((point.x for point in points), x.smallest_step)
    high = Scale.to_hold((point.y for point in points), y.smallest_step)
    places: dict[Place, list[Point]] = {}
    for point in points:
        place = _place_near(Place(wide.across(point.x), high.down(point.y)), places)
        places.setdefault(place, []).append(point)
    boxes = [_Box(left - _DOT_WIDTH, left + _DOT_WIDTH, top) for left, top in places]
    taken = boxes.copy()
    dots = []
    for place, (best, *others) in places.items():
        title = "; ".join(
            f"{each.name}: {measure} {y.wording(each.y)}, {x.wording(each.x)}"
            for each in (best, *others)
        )
        text = _clipped(best.name) + (f" +{len(others)}" if others else "")
        own = Place(wide.across(best.x), high.down(best.y))
        label = _label(text, *place, boxes, taken)
        dots.append(Dot(*place, best.rank, title, label, None if own == place else own))
    columns, rows = wide.ticks(wide.across, x.wording), high.ticks(high.down, y.wording)
    return Scatter(columns, rows, dots[::-1])


def _place_near(own: Place, taken: Collection[Place]) -> Place:
    """The nearest that is free. In a crowd it is the nearest dot's, which the two then share."""
    for across, down in _STEPS:
        place = Place(round(own.x + across * _APART.x, 2), round(own.y + down * _APART.y, 2))
        inside = min(place) >= 0 and max(place) <= 100
        if inside and all(place.dots_from(other) > 0.99 for other in taken):
            return place
    return min(taken, key=own.dots_from)


def _clipped(name: str) -> str:
    """In the middle, since names tend to differ at one end or the other."""
    half = LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[:half]}…{name[1 - half :]}"


def _label(text: str, x: float, y: float, dots: Sequence[_Box], taken: list[_Box]) -> Label | None:
    """In the first free place beside its dot, which is then taken."""
    width = len(text) * _LETTER_WIDTH
    for shift in (0, -_LINE_HEIGHT - 0.1, _LINE_HEIGHT + 0.1):
        for on_left in (False, True):
            left = x - _DOT_WIDTH - width - 0.1 if on_left else x + _DOT_WIDTH + 0.1
            box = _Box(left, left + width, round(y + shift, 2))
            inside = box.left >= 0 and box.right <= 100 + _DOT_WIDTH and box.y <= 100
            # Above or below a neighbour, it would read as that one's.
            near = x + (-2 if on_left else 2) * _DOT_WIDTH
            level = _Box(near - _DOT_WIDTH + 0.1, near + _DOT_WIDTH - 0.1, y)
            if inside and not any(map(level.touches, dots)) and not any(map(box.touches, taken)):
                taken.append(box)
                return Label(text, box.y, on_left)
    return None
