"""A report as one HTML file that loads nothing and runs nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from operator import attrgetter
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

from django.contrib.staticfiles import finders
from django.db.models import Q
from django.template.loader import render_to_string

from runs.iterations.audit.types import Finding
from runs.iterations.display import answers, heat
from runs.iterations.display.boards import boards_context
from runs.iterations.display.outline import plots_of
from runs.iterations.models import Cell, Iteration, Outcome
from runs.iterations.models.cells import CellQuerySet

STYLESHEETS = ("base", "components", "states", "charts", "iterations", "answers")
SHEET_CELLS, LEAST_ROWS = 2000, 10
"""A large report is read and drawn in tables of about this size."""
_TROUBLED = Q(outcome__in=(Outcome.FAILED, Outcome.BROKEN)) | Q(outcome=Outcome.PASSED, drift__gt=0)


class Trouble(NamedTuple):
    """What went wrong in one scenario, told once for all the variants to which it happened."""

    cell: Cell
    variants: list[str]

    @property
    def citations(self) -> list[tuple[Finding, str]]:
        return [(finding, "") for finding in self.cell.findings]  # No event to link to.


def standalone_parts(iteration: Iteration) -> Iterator[str]:
    """With every cell, and the findings or answer of each, but no transcript."""
    iteration.require_report()
    context: dict[str, Any]
    if figures := answers.figures_in(iteration):
        is_wide = len(iteration.variant_ids) > 3
        context = {"is_live": True, "is_wide": is_wide, **boards_context(iteration, figures)}
        fillings = [_grids(iteration)]
    else:
        has_troubles = iteration.cells.filter(_TROUBLED).exists()
        context = {"rankings": iteration.rankings, "plots": plots_of(iteration.rankings)}
        context["has_troubles"] = has_troubles
        fillings = [_maps(iteration), *([_findings(iteration)] if has_troubles else [])]
    gap, styles = token_hex(16), "\n".join(map(_stylesheet, STYLESHEETS))
    context |= {"iteration": iteration, "styles": styles, "gap": gap}
    opening, *rests = render_to_string("iterations/standalone.html", context).split(gap)
    yield opening
    for filling, rest in zip(fillings, rests, strict=True):
        yield from filling
        yield rest


def _grids(iteration: Iteration) -> Iterator[str]:
    parts = count(1)
    is_whole = len(iteration.variant_ids) <= heat.COLUMNS and iteration.total <= SHEET_CELLS
    for cells in _sheets(iteration, iteration.cells.defer("findings", "transcript")):
        placed = {(cell.scenario_position, cell.variant_position): cell for cell in cells}
        for scenarios, band in _bands(iteration, placed):
            grid = answers.grid_of(iteration, scenarios, band, placed, home=None)
            part = None if is_whole else next(parts)
            yield render_to_string("iterations/live/grid.html", {"grid": grid, "part": part})


def _maps(iteration: Iteration) -> Iterator[str]:
    descriptions = heat.descriptions_of(iteration)
    troubled = _sheets(iteration, iteration.cells.filter(_TROUBLED).defer("transcript"))
    for cells, faulty in zip(_sheets(iteration, iteration.cells.light()), troubled, strict=True):
        told_at = {
            (each.cell.scenario_position, variant): f"#cell-{each.cell.position}"
            for each in _troubles(faulty)
            for variant in each.variants
        }
        tiles = {
            (cell.scenario_position, cell.variant_position): heat.tile_of(
                cell, told_at.get((cell.scenario_position, cell.variant_id), "")
            )
            for cell in cells
        }
        for band in _bands(iteration, tiles):
            drawn = heat.heat_map(iteration, *band, tiles, descriptions)
            yield render_to_string("iterations/parts/heat.html", {"map": drawn})


def _findings(iteration: Iteration) -> Iterator[str]:
    for cells in _sheets(iteration, iteration.cells.filter(_TROUBLED).defer("transcript")):
        yield render_to_string("iterations/parts/troubles.html", {"troubles": _troubles(cells)})


def _sheets(iteration: Iteration, cells: CellQuerySet) -> Iterator[list[Cell]]:
    """Those of so many scenarios at a time."""
    rows = max(SHEET_CELLS // max(len(iteration.variant_ids), 1), LEAST_ROWS)
    for first in range(0, len(iteration.scenario_ids), rows):
        # Unordered, or SQLite would go through all the cells by position for each sheet.
        sheet = cells.filter(scenario_position__range=(first, first + rows - 1)).order_by()
        yield sorted(sheet, key=attrgetter("position"))


def _troubles(cells: Iterable[Cell]) -> list[Trouble]:
    troubles: dict[tuple[object, ...], Trouble] = {}
    for cell in cells:
        troubles.setdefault(_story_of(cell), Trouble(cell, [])).variants.append(cell.variant_id)
    return list(troubles.values())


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
