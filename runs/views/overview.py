"""A Project's first page: its Lanes, and how its last days went."""

from collections.abc import Callable
from typing import NamedTuple

from django.http import HttpRequest
from django.utils import timezone

from runs import wording
from runs.charts import Axis, Reading, Trend, trend
from runs.projects.models import Project
from runs.reports.trends import DAYS, MOST_SIGNOFFS, Day, Figures, Trends, trends_of
from runs.views.lanes import lane_rows, open_lanes
from runs.views.overturned import overturned
from runs.views.tabs import shared_tab
from runs.views.waived import waived

MOST_LANES = 5
MOST_RUNS = 5
_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}


class Chart(NamedTuple):
    title: str
    figure: str
    note: str
    days: Trend


@shared_tab("overview", address="project")
def show_project(request: HttpRequest, project: Project) -> dict[str, object]:
    lanes = lane_rows(open_lanes(project)[:MOST_LANES])
    runs = list(project.runs.select_related("lane", "submitter").defer("reused")[:MOST_RUNS])
    trends = trends_of(project, timezone.now())
    return {
        "lanes": lanes,
        "runs": runs,
        "overturned": overturned([*runs, *(row.run for row in lanes if row.run)]),
        "waived": waived([*runs, *(row.run for row in lanes if row.run)]),
        "trends": trends,
        "days": DAYS,
        "charts": _charts(trends),
    }


def _charts(trends: Trends) -> list[Chart]:
    total, days = trends["total"], trends["days"]

    def daily(read: Callable[[Day], float | None], axis: Axis) -> Trend:
        return trend([Reading(f"{day['day']:%b %d}", "", read(day)) for day in days], axis)

    def times(read: Callable[[Figures], float | None]) -> tuple[str, Trend]:
        """In the largest unit that the longest fills, so that the scale has round steps."""
        unit, length = _unit(max(read(day) or 0 for day in days))
        axis = Axis(lambda amount: f"{round(amount, 2):g} {unit}", 0.1)
        chart = daily(lambda day: seconds / length if (seconds := read(day)) else None, axis)
        return _span(read(total)), chart

    saved, saved_daily = times(lambda each: each["saved_ms"] / 1000)
    wait, wait_daily = times(lambda each: each["review_wait_seconds"])
    reuse, signoffs = _reuse(total), total["signoffs"]
    counted = f"{'the last ' * (signoffs == MOST_SIGNOFFS)}{signoffs:,}"
    return [
        Chart(
            "Reuse",
            "none" if reuse is None else f"{reuse}%",
            f"{total['reused']:,} of {total['evals']:,} Evals needed no work",
            daily(_reuse, Axis("{:g}%".format, 100)),
        ),
        Chart(
            "Money saved",
            wording.cost(total["saved"]),
            "What the reused reviews once cost",
            daily(lambda day: day["saved"]["known_usd"] or None, Axis(wording.dollars, 0.01)),
        ),
        Chart("Time saved", saved, "What the reused work once took", saved_daily),
        Chart(
            "Review wait",
            wait,
            f"The median, of {counted} sign-off{'s' * (signoffs != 1)}",
            wait_daily,
        ),
    ]


def _reuse(figures: Figures) -> int | None:
    return figures["reused"] * 100 // figures["evals"] if figures["evals"] else None


def _unit(seconds: float) -> tuple[str, int]:
    return next((each for each in _UNITS.items() if seconds >= each[1]), ("s", 1))


def _span(seconds: float | None) -> str:
    if seconds is None:
        return "none"
    unit, length = _unit(seconds)
    return f"{round(seconds / length, 1):,g} {unit}"
