"""Reports, diffs and transcripts as files."""

from typing import Literal

import msgspec
from django.http import HttpResponse
from django.utils.http import content_disposition_header

from runs.iterations.audit.events import write_transcript
from runs.iterations.cells import rows_of
from runs.iterations.display.standalone import render_standalone
from runs.iterations.exports.markdown import diff_markdown, report_markdown
from runs.iterations.exports.spreadsheet import diff_csv, report_csv
from runs.iterations.models import Cell, Iteration
from runs.iterations.reading import report_of, transcript_of
from runs.iterations.reports.diff import Diff

ReportFormat = Literal["json", "markdown", "csv", "html"]
DiffFormat = Literal["json", "markdown", "csv"]

_TYPES = {
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "md": "text/markdown; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
}


def report_file(iteration: Iteration, format: ReportFormat) -> HttpResponse:
    iteration.require_report()
    match format:
        case "json":
            return _attachment(iteration.pk, "json", msgspec.json.encode(report_of(iteration)))
        case "markdown":
            return _attachment(iteration.pk, "md", report_markdown(report_of(iteration)))
        case "csv":
            return _attachment(iteration.pk, "csv", report_csv(rows_of(iteration)))
        case "html":
            return _attachment(iteration.pk, "html", render_standalone(iteration))


def diff_file(diff: Diff, format: DiffFormat) -> HttpResponse:
    name = f"{diff['baseline_path']}-to-{diff['candidate_path']}"
    match format:
        case "json":
            return _attachment(name, "json", msgspec.json.encode(diff))
        case "markdown":
            return _attachment(name, "md", diff_markdown(diff))
        case "csv":
            return _attachment(name, "csv", diff_csv(diff))


def transcript_file(cell: Cell, repeat: int = 1) -> HttpResponse:
    name = f"event_log-{cell.iteration_id}-{cell.position}{f'-{repeat}' * (repeat != 1)}"
    return _attachment(name, "jsonl", write_transcript(transcript_of(cell, repeat)))


def _attachment(name: str, extension: str, content: str | bytes) -> HttpResponse:
    disposition = content_disposition_header(True, f"{name}.{extension}")
    return HttpResponse(content, _TYPES[extension], headers={"Content-Disposition": disposition})
