"""Stored Iterations as reports, transcripts and diffs, for pages and the API alike."""

from typing import Any

from runs.iterations.audit.events import Event
from runs.iterations.models import Cell, Iteration


def report_of(iteration: Iteration) -> Any:
    raise NotImplementedError


def row_of(cell: Cell) -> Any:
    raise NotImplementedError


def transcript_of(cell: Cell) -> list[Event]:
    raise NotImplementedError


def diff_of(
    baseline: Iteration,
    candidate: Iteration,
    baseline_variant: str | None = None,
    candidate_variant: str | None = None,
) -> Any:
    raise NotImplementedError
