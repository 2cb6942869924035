"""What a live report leads with: pass rates, their charts, and the prompts that earned them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from runs.charts import Axis
from runs.iterations.display.answers import manifest_of
from runs.iterations.display.charts import Point, Scatter, scatter
from runs.iterations.display.outline import COST, LATENCY, MOST_PLOTTED
from runs.iterations.models import Iteration
from runs.iterations.reports.figures import Figures, Standing
from runs.iterations.reports.words import telling_boards

MOST_PROMPTS = 24
PERCENT = Axis(lambda value: f"{value:.0f}%", 50)


class Wording(NamedTuple):
    name: str
    system: str | None
    prompt: str | None


def boards_context(iteration: Iteration, figures: Figures) -> dict[str, Any]:
    standings = figures["by_variant"]["standings"]
    priced = all(each["cost_known"] for each in standings)
    return {
        "figures": figures,
        "standings": standings,
        "groups": telling_boards(figures)[1:],
        "calibrated": any(each["calibration"] for each in standings),
        "by_cost": _plot(standings, _cost_of_thousand, COST) if priced else None,
        "by_latency": _plot(standings, lambda each: each["mean_latency_ms"], LATENCY),
        "wordings": _wordings(iteration, figures),
    }


def _cost_of_thousand(standing: Standing) -> float:
    return (standing["mean_cost_usd"] or 0) * 1000


def _plot(
    standings: Sequence[Standing], measure: Callable[[Standing], float | None], axis: Axis
) -> Scatter | None:
    points = [
        Point(rank, each["name"], measure(each) or 0, rate["rate"] * 100)
        for rank, each in enumerate(standings[:MOST_PLOTTED], 1)
        if (rate := each["pass_rate"])
    ]
    if len(points) < 2 or not any(point.x for point in points):
        return None
    return scatter(points, axis, PERCENT, "passed")


def _wordings(iteration: Iteration, figures: Figures) -> list[Wording]:
    variants = {each["id"]: each for each in manifest_of(iteration).get("variants", ())}
    wordings = (
        Wording(each["name"], variant["system"], variant["prompt"])
        for each in figures["by_prompt"]["standings"][:MOST_PROMPTS]
        if (variant := variants.get(each["variants"][0]))
    )
    return [each for each in wordings if each.system or each.prompt]
