"""Live rows with each scenario's answers side by side."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from runs.iterations.reports.scoring import Row, Sample


class Line(NamedTuple):
    scenario_id: str
    cells: dict[str, Row]
    """By variant."""

    @property
    def input(self) -> str:
        return next((row["input"] for row in self.cells.values() if "input" in row), "")

    @property
    def expected_verdict(self) -> str | None:
        samples = (each for row in self.cells.values() for each in row.get("samples", []))
        return next(filter(None, (each["expected_verdict"] for each in samples)), None)


def grid_of(rows: Iterable[Row]) -> Iterator[Line]:
    """Each scenario's rows must follow each other."""
    for scenario_id, own in groupby(rows, itemgetter("scenario_id")):
        yield Line(scenario_id, {row["variant_id"]: row for row in own})


def answer_of(sample: Sample) -> str:
    return f"{sample['answer']}…" if sample["answer_cut"] else sample["answer"]
