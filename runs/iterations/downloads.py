"""Reports, diffs and transcripts as files."""

from typing import Any, Literal

from django.http import HttpResponse

from runs.iterations.models import Cell, Iteration

ReportFormat = Literal["json", "markdown", "csv", "html"]
DiffFormat = Literal["json", "markdown"]


def report_file(iteration: Iteration, format: ReportFormat) -> HttpResponse:
    raise NotImplementedError


def diff_file(diff: Any, format: DiffFormat) -> HttpResponse:
    raise NotImplementedError


def transcript_file(cell: Cell) -> HttpResponse:
    raise NotImplementedError
