"""A report as one HTML file that loads nothing and runs nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from runs.iterations.audit.types import Finding
from runs.iterations.display import answers, heat
from runs.iterations.display.boards import boards_context
from runs.iterations.display.outline import plots_of
from runs.iterations.models import Cell, Iteration, Outcome
from runs.iterations.reports.figures import Figures

STYLESHEETS = ("base", "components", "states", "charts", "iterations", "answers")


class Trouble(NamedTuple):
    """What went wrong in one scenario, told once for all the variants to which it happened."""

    cell: Cell
    variants: list[str]

    @property
    def citations(self) -> list[tuple[Finding, str]]:
        return [(finding, "") for finding in self.cell.findings]  # No event to link to.


def render_standalone(iteration: Iteration) -> str:
    """With every cell, and the findings or answer of each, but no transcript."""
    iteration.require_report()
    figures = answers.figures_in(iteration)
    context = _live_context(iteration, figures) if figures else _drift_context(iteration)
    context |= {"iteration": iteration, "styles": "\n".join(map(_stylesheet, STYLESHEETS))}
    return render_to_string("iterations/standalone.html", context)


def _live_context(iteration: Iteration, figures: Figures) -> dict[str, Any]:
    cells = iteration.cells.defer("findings", "transcript").iterator()
    placed = {(cell.scenario_position, cell.variant_position): cell for cell in cells}
    grids = [
        answers.grid_of(iteration, scenarios, band, placed, home=None)
        for scenarios, band in _bands(iteration, placed)
    ]
    return {"is_live": True, "grids": grids, **boards_context(iteration, figures)}


def _drift_context(iteration: Iteration) -> dict[str, Any]:
    tiles: dict[tuple[int, int], heat.Tile] = {}
    troubles: dict[tuple[object, ...], Trouble] = {}
    for cell in iteration.cells.defer("transcript").iterator():
        href = ""
        if cell.outcome != Outcome.SKIPPED and (cell.drift or cell.outcome != Outcome.PASSED):
            trouble = troubles.setdefault(_story_of(cell), Trouble(cell, []))
            trouble.variants.append(cell.variant_id)
            href = f"#cell-{trouble.cell.position}"
        tiles[cell.scenario_position, cell.variant_position] = heat.tile_of(cell, href)
    descriptions = heat.descriptions_of(iteration)
    return {
        "rankings": iteration.rankings,
        "plots": plots_of(iteration.rankings),
        "maps": [
            heat.heat_map(iteration, *band, tiles, descriptions)
            for band in _bands(iteration, tiles)
        ],
        "troubles": list(troubles.values()),
    }


def _story_of(cell: Cell) -> tuple[object, ...]:
    causes = repr([cell.reason, cell.findings, cell.row["degradation_reasons"]])
    return cell.scenario_position, cell.outcome, cell.drift, causes


def _bands(
    iteration: Iteration, places: Iterable[tuple[int, int]]
) -> Iterator[tuple[list[int], list[heat.Column]]]:
    """Each fits a sheet of paper, and has no empty row: an imported matrix may be mostly holes."""
    scenarios_of = defaultdict(set)
    for scenario, variant in places:
        scenarios_of[variant].add(scenario)
    columns = heat.columns_of(iteration)
    for start in range(0, len(columns), heat.COLUMNS):
        band = columns[start : start + heat.COLUMNS]
        scenarios = sorted({each for column in band for each in scenarios_of[column.position]})
        yield scenarios, band


def _stylesheet(name: str) -> str:
    return Path(str(finders.find(f"css/{name}.css"))).read_text(encoding="utf-8")
