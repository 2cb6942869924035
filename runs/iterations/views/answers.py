"""Which of a live report's answers a page shows."""

from collections.abc import Sequence
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest

from runs.iterations.display import answers, heat, sifting
from runs.iterations.display.boards import boards_context
from runs.iterations.forms import MOST_CHOICES
from runs.iterations.models import Iteration, Outcome
from runs.iterations.reports.words import telling_boards


def live_context(request: HttpRequest, iteration: Iteration, home: str) -> dict[str, Any]:
    context = {"is_live": True, **_answers_context(request, iteration, home)}
    if figures := answers.figures_in(iteration):
        context |= boards_context(iteration, figures)
        ranks = Paginator(context["standings"], heat.COLUMNS).get_page(request.GET.get("ranks"))
        context |= {"standings": ranks, "ranks_before": max(ranks.start_index() - 1, 0)}
    return context


def _answers_context(request: HttpRequest, iteration: Iteration, home: str) -> dict[str, Any]:
    columns, cells = heat.columns_of(iteration), iteration.cells.all()
    narrowings = _narrowings(iteration)
    only = request.GET.get("only", "")
    if kept := narrowings.get(only):
        columns = [column for column in columns if column.name in kept]
        cells = cells.filter(variant_position__in=[column.position for column in columns])

    choices: dict[str, Sequence[int]] = {
        "all": range(len(iteration.scenario_ids)),
        "failures": sifting.scenarios_with(cells.filter(outcome=Outcome.FAILED)),
        "disagreements": list(cells.disputed_scenarios()) if columns[1:] else [],
        "not judged": sifting.scenarios_with(cells.unjudged()),
    }
    if (figures := answers.figures_in(iteration)) and figures["repeats"] > 1:
        choices["flaky"] = sifting.scenarios_with(sifting.flaky(cells))
    show = request.GET.get("show", "")
    show = show if show in choices else "all"
    found = choices[show]
    if sought := request.GET.get("q", "").strip():
        found = sorted(sifting.mentioning(cells, sought).intersection(found))

    scenarios = Paginator(found, answers.ROWS).get_page(request.GET.get("page"))
    variants = Paginator(columns, heat.COLUMNS).get_page(request.GET.get("variants"))
    shown = iteration.cells.defer("findings", "transcript").filter(
        scenario_position__in=list(scenarios),
        variant_position__in=[column.position for column in variants],
    )
    placed = {(cell.scenario_position, cell.variant_position): cell for cell in shown.order_by()}
    return {
        "grid": answers.grid_of(iteration, scenarios, list(variants), placed, home),
        "scenarios": scenarios,
        "variants": variants,
        "filters": [(name, len(some)) for name, some in choices.items() if some or name == show],
        "show": show,
        "sought": sought,
        "only": only if kept else "",
        "narrowings": [
            name for name in narrowings if name == only or len(narrowings) <= MOST_CHOICES
        ],
    }


def _narrowings(iteration: Iteration) -> dict[str, list[str]]:
    """The variants of each prompt, of each model, and each variant alone."""
    if not (figures := answers.figures_in(iteration)) or len(iteration.variant_ids) < 2:
        return {}
    boards = reversed(telling_boards(figures))
    return {each["name"]: each["variants"] for _, board in boards for each in board["standings"]}
