"""A report as one HTML file that loads nothing and runs nothing."""

from collections import defaultdict
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from runs.iterations.heat import COLUMNS, Tile, columns_of, descriptions_of, heat_map, tile_of
from runs.iterations.models import Iteration, Outcome
from runs.iterations.outline import plots_of

STYLESHEETS = ("base", "components", "states", "charts", "iterations")


def render_standalone(iteration: Iteration) -> str:
    """With every cell, and the findings of each, but no transcript."""
    iteration.require_report()
    tiles: dict[tuple[int, int], Tile] = {}
    scenarios_of: defaultdict[int, set[int]] = defaultdict(set)
    troubled = []
    for cell in iteration.cells.defer("transcript").iterator():
        is_troubled = cell.outcome == Outcome.BROKEN or (cell.is_judged and cell.drift > 0)
        href = f"#cell-{cell.position}" if is_troubled else ""
        tiles[cell.scenario_position, cell.variant_position] = tile_of(cell, href)
        scenarios_of[cell.variant_position].add(cell.scenario_position)
        if is_troubled:
            troubled.append((cell, [(finding, "") for finding in cell.findings]))

    # In bands that fit a sheet of paper. An imported matrix may be mostly holes.
    columns, descriptions, maps = columns_of(iteration), descriptions_of(iteration), []
    for start in range(0, len(columns), COLUMNS):
        band = columns[start : start + COLUMNS]
        scenarios = sorted({each for column in band for each in scenarios_of[column.position]})
        maps.append(heat_map(iteration, scenarios, band, tiles, descriptions))

    context = {
        "iteration": iteration,
        "rankings": iteration.rankings,
        "plots": plots_of(iteration.rankings),
        "maps": maps,
        "troubled": troubled,
        "styles": "\n".join(map(_stylesheet, STYLESHEETS)),
    }
    return render_to_string("iterations/standalone.html", context)


def _stylesheet(name: str) -> str:
    return Path(str(finders.find(f"css/{name}.css"))).read_text(encoding="utf-8")
