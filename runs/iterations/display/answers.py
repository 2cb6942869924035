"""A live report's answers, with those to each scenario side by side."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from runs.iterations.display import heat
from runs.iterations.models import Cell, Iteration
from runs.iterations.reports.figures import Figures, Standing
from runs.iterations.reports.samples import JUDGED, faults_of, worst_of
from runs.iterations.reports.scoring import Sample
from runs.iterations.reports.words import duration
from runs.wording import dollars

ROWS = 20
OPENING_CHARACTERS, OPENING_LINES = 200, 6
_MADE_UP = re.compile(r"-[0-9a-f]{6}(-\d+)?$")
_GRADES = {"passed": "clean"}
_AGREEMENTS: dict[tuple[str | None, ...], str] = {
    ("passed", "GREEN", "GREEN"): "agrees",
    ("passed", "RED", "RED"): "agrees",
    ("failed", "RED", "GREEN"): "false pass",
    ("failed", "GREEN", "RED"): "false fail",
}


class Folded(NamedTuple):
    opening: str
    rest: str

    @classmethod
    def of(cls, text: str) -> "Folded":
        """Between two words, and only if that hides enough to be worth a click."""
        opening = "\n".join(text[:OPENING_CHARACTERS].split("\n")[:OPENING_LINES])
        rest = text[len(opening) :]
        if len(rest) < 60 and rest.count("\n") < 3:
            return cls(text, "")
        if not rest[0].isspace():
            opening = opening.rpartition(" ")[0] or opening
        return cls(opening, text[len(opening) :].lstrip())


class Shown(NamedTuple):
    """A cell or one of its samples."""

    tile: heat.Tile
    answer: Folded = Folded("", "")
    faults: Sequence[str] = ()
    note: str = ""


class AnswerRow(NamedTuple):
    name: str
    description: str
    input: Folded
    expected_verdict: str | None
    cells: list[tuple[str, Shown]]
    """Each with its variant."""

    @property
    def caption(self) -> str:
        """An id that was made from the input would only repeat it."""
        name = "" if self.description and _MADE_UP.search(self.name) else self.name
        return " · ".join(filter(None, [name, self.description]))


class Heading(NamedTuple):
    column: heat.Column
    standing: Standing | None


class Grid(NamedTuple):
    headings: list[Heading]
    rows: list[AnswerRow]


def figures_in(iteration: Iteration) -> Figures | None:
    return (iteration.overview or {}).get("live")


def is_live(iteration: Iteration) -> bool:
    """It may have been played elsewhere, and imported."""
    return iteration.live or figures_in(iteration) is not None


def samples_of(cell: Cell) -> list[Sample]:
    return list(cell.row.get("samples", ()))


def telling_sample(cell: Cell) -> Sample | None:
    """The one that explains its outcome."""
    samples = samples_of(cell)
    if cell.is_judged:
        return worst_of(samples) if samples else None
    return next((each for each in samples if each["outcome"] == cell.outcome.lower()), None)


def sample_tile(sample: Sample, href: str = "") -> heat.Tile:
    outcome = sample["outcome"]
    if outcome == "passed" and not sample["checked"]:
        return heat.Tile("unchecked", "not checked", href)
    grade = "warned" if outcome == "passed" and sample["drift_score"] else outcome
    # Of a review, "passed" would read as its verdict.
    word = _AGREEMENTS.get((outcome, sample["expected_verdict"], sample["verdict"]), outcome)
    return heat.Tile(_GRADES.get(grade, grade), word, href)


def shown_of(cell: Cell | None, href: str = "") -> Shown:
    if cell is None:
        return Shown(heat.ABSENT)
    if (sample := telling_sample(cell)) is None:
        return Shown(heat.tile_of(cell, href), faults=[cell.reason] if cell.reason else [])
    samples, tile = samples_of(cell), sample_tile(sample, href)
    passed = sum(each["outcome"] == "passed" for each in samples)
    if len(samples) > 1 and cell.is_judged and tile.grade != "unchecked":
        grade = "flaky" if 0 < passed < len(samples) else tile.grade
        tile = heat.Tile(grade, f"{passed:,} of {len(samples):,}", href)
    faults = faults_of(sample) if cell.is_judged else [cell.reason]
    return Shown(tile, Folded.of(answer_in(sample)), faults, note_on(sample))


def answer_in(sample: Sample) -> str:
    answer = sample["answer"] + "…" * sample["answer_cut"]
    verdict = sample["verdict"] or ""
    return answer if answer.startswith(verdict) else f"{verdict}\n{answer}".strip()


def note_on(sample: Sample) -> str:
    if sample["outcome"] not in JUDGED:
        return ""
    cost = dollars(sample["cost_usd"]) if sample["cost_known"] and sample["cost_usd"] else ""
    return " · ".join(
        filter(None, [cost, duration(sample["latency_ms"]), "reused" * sample["reused"]])
    )


def grid_of(
    iteration: Iteration,
    scenarios: Iterable[int],
    columns: Sequence[heat.Column],
    cells: Mapping[tuple[int, int], Cell],
    home: str | None,
) -> Grid:
    """`cells` are by the positions of their scenario and variant. Links lead below `home`."""
    figures = figures_in(iteration)
    standings = (
        {each["name"]: each for each in figures["by_variant"]["standings"]} if figures else {}
    )
    described = manifest_of(iteration).get("scenarios")
    blank = Shown(heat.WAITING if iteration.is_open else heat.ABSENT)
    rows = []
    for at in scenarios:
        found = [cells.get((at, column.position)) for column in columns]
        played = [cell for cell in found if cell]
        expected = (each["expected_verdict"] for cell in played for each in samples_of(cell))
        shown = (
            shown_of(cell, f"{home}/cells/{cell.position}" if home else "") if cell else blank
            for cell in found
        )
        rows.append(
            AnswerRow(
                iteration.scenario_ids[at],
                (described[at]["description"] or "") if described else "",
                Folded.of(next(filter(None, (cell.row.get("input") for cell in played)), "")),
                next(filter(None, expected), None),
                [(column.name, each) for column, each in zip(columns, shown, strict=True)],
            )
        )
    return Grid([Heading(column, standings.get(column.name)) for column in columns], rows)


def manifest_of(iteration: Iteration) -> Mapping[str, Any]:
    """Empty while it runs: the page is redrawn often, and the manifest holds every input."""
    return {} if iteration.is_open else iteration.manifest or {}
