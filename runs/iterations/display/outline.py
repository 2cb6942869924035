"""The ranking and its charts, as the page, a share link and the HTML file all show them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from runs import wording
from runs.charts import Axis
from runs.iterations.display.charts import Point, Scatter, scatter
from runs.iterations.reports.ranking import Ranking
from runs.iterations.reports.scoring import UNJUDGED_DRIFT

MOST_PLOTTED = 99
"""A dot has room for two digits of rank."""


def count(value: float) -> str:
    """Short enough for an axis."""
    if value < 100_000:
        return f"{value:,.0f}"
    return f"{value / 1e3:.0f}k" if value < 1e6 else f"{value / 1e6:,.3g}M"


def latency(milliseconds: float) -> str:
    if milliseconds < 1000:
        return f"{milliseconds:.0f} ms"
    return f"{milliseconds / 1000:,.1f} s".replace(".0 ", " ")


DRIFT, COST, LATENCY = Axis(count, 5), Axis(wording.dollars, 1e-6), Axis(latency)


class Plots(NamedTuple):
    cost: Scatter | None
    """None if no transcript recorded any, or some usage has no price."""
    latency: Scatter
    left_out: int


def is_whole(ranking: Ranking) -> bool:
    """Otherwise its drift holds penalties for cells that were not judged, and is no score."""
    return bool(ranking["scenarios_completed"]) and not (ranking["skipped"] or ranking["broken"])


def judged_drift(ranking: Ranking) -> int:
    penalties = UNJUDGED_DRIFT * (ranking["skipped"] + ranking["broken"])
    return max(ranking["drift_score"] - penalties, 0)


def plots_of(rankings: Sequence[Ranking]) -> Plots | None:
    shown = [pair for pair in enumerate(rankings[:MOST_PLOTTED], 1) if is_whole(pair[1])]
    if not shown:
        return None

    def against(measure: Callable[[Ranking], float], axis: Axis) -> Scatter:
        points = [
            Point(rank, each["variant_id"], measure(each), each["drift_score"])
            for rank, each in shown
        ]
        return scatter(points, axis, DRIFT)

    known = all(each["cost_known"] for _, each in shown)
    priced = known and any(each["cost_usd"] for _, each in shown)
    return Plots(
        cost=against(lambda each: each["cost_usd"], COST) if priced else None,
        latency=against(lambda each: each["latency_ms"], LATENCY),
        left_out=len(rankings) - len(shown),
    )
