"""The scenario by variant heat map. A page reads only the cells that it shows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from runs.iterations.display.outline import latency
from runs.iterations.models import Cell, Iteration, Outcome
from runs.wording import dollars

COLUMNS = 10
MOST_DESCRIBED = 1000
"""Descriptions are in the manifest, which is not worth loading for more scenarios and variants."""

GRADES = {
    "clean": "passed",
    "warned": "passed with warnings",
    "over": "over a limit",
    "failed": "broke a rule",
    "broken": "could not be judged",
    "skipped": "skipped",
}


class Tile(NamedTuple):
    grade: str
    text: str
    """The drift if the cell was judged, and otherwise a word."""
    href: str = ""
    note: str = ""

    @property
    def meaning(self) -> str:
        """Of a drift. A word needs none."""
        return GRADES.get(self.grade, "") if self.text.replace(",", "").isdigit() else ""


WAITING, ABSENT = Tile("waiting", "waiting"), Tile("absent", "none")


class Column(NamedTuple):
    position: int
    name: str
    rank: int | None


class HeatRow(NamedTuple):
    name: str
    description: str
    tiles: list[Tile]


class HeatMap(NamedTuple):
    columns: Sequence[Column]
    rows: list[HeatRow]


def tile_of(cell: Cell | None, href: str = "") -> Tile:
    if cell is None:
        return ABSENT
    if not cell.is_judged:
        return Tile(cell.outcome.lower(), cell.outcome.lower(), href)
    if cell.outcome == Outcome.PASSED:
        grade = "warned" if cell.drift else "clean"
    else:
        grade = "failed" if cell.errors else "over"
    cost = f"{dollars(cell.cost_usd)} · " if cell.cost_known and cell.cost_usd else ""
    return Tile(grade, f"{cell.drift:,}", href, cost + latency(cell.latency_ms))


def columns_of(iteration: Iteration) -> list[Column]:
    """Best first, once there is a ranking."""
    ranks = {each["variant_id"]: rank for rank, each in enumerate(iteration.rankings, 1)}
    columns = (Column(at, name, ranks.get(name)) for at, name in enumerate(iteration.variant_ids))
    return sorted(columns, key=lambda column: column.rank or len(ranks) + 1)


def descriptions_of(iteration: Iteration) -> dict[str, str]:
    if len(iteration.scenario_ids) + len(iteration.variant_ids) > MOST_DESCRIBED:
        return {}
    scenarios = (iteration.manifest or {}).get("scenarios", ())
    return {each["id"]: each.get("description") or "" for each in scenarios}


def heat_map(
    iteration: Iteration,
    scenarios: Iterable[int],
    columns: Sequence[Column],
    tiles: Mapping[tuple[int, int], Tile],
    descriptions: Mapping[str, str],
) -> HeatMap:
    """`tiles` are by the positions of their scenario and variant."""
    blank = WAITING if iteration.is_open else ABSENT
    rows = []
    for scenario in scenarios:
        name = iteration.scenario_ids[scenario]
        row = [tiles.get((scenario, column.position), blank) for column in columns]
        rows.append(HeatRow(name, descriptions.get(name, ""), row))
    return HeatMap(columns, rows)
