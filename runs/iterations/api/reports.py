from collections.abc import Iterable
from functools import partial
from typing import Any

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from ninja import Query, Router

from runs.api.common import Call, Page, Paging, answer, answers_with, page_of
from runs.iterations.cells import live_transcripts, row_of
from runs.iterations.downloads import (
    DiffFormat,
    ReportFormat,
    diff_file,
    report_file,
    transcript_file,
)
from runs.iterations.lookups import PINNED, baseline_for, cell_in, iteration_for
from runs.iterations.models import Cell, Outcome
from runs.iterations.reading import diff_of

router = Router()
JsonObject = dict[str, Any]


@router.get(
    "/iterations/{iteration}/report",
    response=JsonObject,
    openapi_extra=answers_with("text/markdown", "text/csv", "text/html"),
)
def show_report(request: Call, iteration: str, format: ReportFormat = "json") -> HttpResponseBase:
    """As JSON, it is summary.json. There is none, and the answer is 409, until it has ended."""
    return report_file(iteration_for(request.auth, iteration), format)


@router.get("/iterations/{iteration}/cells", response=Page[JsonObject])
def list_cells(
    request: Call,
    iteration: str,
    paging: Query[Paging],
    outcome: Outcome | None = None,
    scenario: str | None = None,
    variant: str | None = None,
    transcripts: bool = False,
) -> HttpResponse:
    """The report's rows so far, each with its `position` and `outcome`.

    With `transcripts`, a live row has those of its samples too.
    """
    wanted = {"outcome": outcome, "scenario_id": scenario, "variant_id": variant}
    found = iteration_for(request.auth, iteration)
    chosen = found.cells.filter(**{column: value for column, value in wanted.items() if value})
    if transcripts and found.live:
        return page_of(chosen, paging, _with_transcripts)
    return page_of(chosen, paging, partial(map, _report_cell))


@router.get("/iterations/{iteration}/cells/{position}", response=JsonObject)
def show_cell(request: Call, iteration: str, position: int) -> HttpResponse:
    return answer(_report_cell(cell_in(iteration_for(request.auth, iteration), position)))


@router.get(
    "/iterations/{iteration}/cells/{position}/transcript",
    openapi_extra=answers_with("application/x-ndjson"),
)
def show_cell_transcript(
    request: Call, iteration: str, position: int, repeat: int = 1
) -> HttpResponseBase:
    """The events that were audited, as JSON Lines. A live cell has them for each `repeat`."""
    return transcript_file(cell_in(iteration_for(request.auth, iteration), position), repeat)


@router.get(
    "/iterations/{iteration}/diff",
    response=JsonObject,
    openapi_extra=answers_with("text/markdown", "text/csv"),
)
def show_diff(
    request: Call,
    iteration: str,
    baseline: str = PINNED,
    baseline_variant: str | None = None,
    candidate_variant: str | None = None,
    format: DiffFormat = "json",
) -> HttpResponseBase:
    """Against another Iteration of its Project. With two variants, it compares only those."""
    candidate = iteration_for(request.auth, iteration)
    before = baseline_for(candidate, baseline)
    return diff_file(diff_of(before, candidate, baseline_variant, candidate_variant), format)


def _with_transcripts(cells: Iterable[Cell]) -> list[JsonObject]:
    pairs = zip(cells, live_transcripts(cells), strict=True)
    return [_report_cell(cell) | {"transcripts": own} for cell, own in pairs]


def _report_cell(cell: Cell) -> JsonObject:
    return {"position": cell.position, "outcome": cell.outcome, **row_of(cell)}
