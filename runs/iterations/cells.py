"""A report's row as the columns of a Cell, and back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from sys import intern
from typing import Any, NamedTuple

from runs.iterations.audit.events import Event
from runs.iterations.models import Answer, Cell, Iteration, Outcome
from runs.iterations.reports import ranking
from runs.iterations.reports.diff import Score
from runs.iterations.reports.scoring import Row

_LARGEST = 2**63 - 1


class Spot(NamedTuple):
    position: int
    scenario_position: int
    variant_position: int


class Recording(NamedTuple):
    """What a cell's transcript is made from. A replayed one stays in its Snapshot's blobs."""

    blobs: list[str]
    sweeps: int
    backoff_ms: int


def columns_of(
    iteration_id: str, spot: Spot, row: Row, recording: Recording | list[str | None] | None = None
) -> dict[str, Any]:
    return {
        "iteration_id": iteration_id,
        **spot._asdict(),
        "scenario_id": row["scenario_id"],
        "variant_id": row["variant_id"],
        "outcome": _outcome_of(row).value,
        "reason": (row["skip_reason"] if row["skipped"] else row["error"]) or "",
        "drift": row["drift_score"],
        "cost_usd": row["cost_usd"],
        "cost_known": row["cost_known"],
        "latency_ms": min(row["latency_ms"], _LARGEST),
        "errors": row["oracle_error_findings"],
        "warnings": row["oracle_warn_findings"],
        "findings": row["findings"],
        "row": {**row, "findings": []},
        "transcript": recording,
    }


def live_transcript(cell: Cell, repeat: int) -> list[Event]:
    """Of one sample, counted from 1. Empty if there is no such sample, or it never began."""
    answers = cell.transcript or []
    answer = Answer.objects.filter(pk=answers[repeat - 1] if 0 < repeat <= len(answers) else None)
    return answer.values_list("transcript", flat=True).first() or []


def live_transcripts(cells: Iterable[Cell]) -> list[list[list[Event]]]:
    """For each cell, those of its samples."""
    answers = [cell.transcript or [] for cell in cells]
    wanted = Answer.objects.filter(pk__among=[id for own in answers for id in own if id])
    found = dict(wanted.values_list("pk", "transcript"))
    return [[found.get(id) or [] for id in own] for own in answers]


def row_of(cell: Cell) -> Row:
    row: Row = cell.row | {"findings": cell.findings}
    return row


@dataclass(frozen=True)
class Rows:
    """They are read anew for each pass over them, a few at a time."""

    iteration: Iteration
    by_scenario: bool = False
    """The rows of an imported report may be in any order."""

    def __iter__(self) -> Iterator[Row]:
        cells = self.iteration.cells.values_list("row", "findings")
        if self.by_scenario and self.iteration.imported:
            cells = cells.order_by("scenario_position", "position")
        for row, findings in cells.iterator(chunk_size=200):
            row["findings"] = findings
            yield row


def outcomes_of(iteration: Iteration) -> Iterator[ranking.Outcome]:
    columns = "variant_id", "outcome", "reason", "drift", "cost_usd", "latency_ms", "cost_known"
    for variant_id, outcome, reason, *numbers in iteration.cells.values_list(*columns).iterator():
        passed, skipped, error = _flags(outcome, reason)
        yield ranking.Outcome(variant_id, passed, skipped, error, *numbers)


def scores_of(iteration: Iteration) -> Iterator[Score]:
    revisions = {each["variant_id"]: each["prompt_asset_revision"] for each in iteration.rankings}
    columns = "scenario_id", "variant_id", "drift", "outcome", "reason", "errors", "warnings"
    cells = iteration.cells.values_list(*columns, "findings").iterator()
    for scenario, variant, drift, outcome, reason, errors, warnings, findings in cells:
        passed, skipped, error = _flags(outcome, reason)
        skip_reason = reason if skipped else None
        about = skip_reason, error, revisions[variant]
        pair = intern(scenario), intern(variant)  # A diff holds both sides' scores at once.
        yield Score(*pair, drift, passed, skipped, *about, errors, warnings, findings or ())


def _outcome_of(row: Row) -> Outcome:
    if row["skipped"]:
        return Outcome.SKIPPED
    if row["error"] is not None:
        return Outcome.BROKEN
    return Outcome.PASSED if row["pass"] else Outcome.FAILED


def _flags(outcome: str, reason: str) -> tuple[bool, bool, str | None]:
    """A row's `pass`, `skipped` and `error`."""
    error = reason if outcome == Outcome.BROKEN else None
    return outcome == Outcome.PASSED, outcome == Outcome.SKIPPED, error
