"""Where a chart's marks go. Places are percentages, so that it stretches and its text does not."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import ceil, floor, log10
from typing import NamedTuple

Wording = Callable[[float], str]

MOST_STEPS = 4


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
