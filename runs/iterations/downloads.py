"""Reports, diffs and transcripts as files. A large one is never in memory whole."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

import msgspec
from django.conf import settings
from django.http.response import HttpResponseBase
from django.utils.http import content_disposition_header

from runs.downloads import response_of
from runs.iterations.audit.events import write_transcript
from runs.iterations.cells import Rows
from runs.iterations.display.standalone import standalone_parts
from runs.iterations.exports.markdown import diff_lines, report_lines
from runs.iterations.exports.spreadsheet import diff_records, report_records
from runs.iterations.models import Cell, Iteration
from runs.iterations.reading import require_unpruned, transcript_of
from runs.iterations.reports.diff import Diff
from runs.trees.limits import MIB

ReportFormat = Literal["json", "markdown", "csv", "html"]
DiffFormat = Literal["json", "markdown", "csv"]

_TYPES = {
    "json": "application/json",
    "jsonl": "application/x-ndjson",
    "md": "text/markdown; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
}


def report_file(iteration: Iteration, format: ReportFormat) -> HttpResponseBase:
    iteration.require_report()
    overview, name = iteration.overview, iteration.pk
    rows = Rows(iteration, by_scenario="live" in overview)
    match format:
        case "json":
            file = _attachment(name, "json", _json_with(overview, "runs", Rows(iteration)))
        case "markdown":
            file = _attachment(name, "md", report_lines(overview, rows))
        case "csv":
            file = _attachment(name, "csv", report_records(rows))
        case "html":
            file = _attachment(name, "html", standalone_parts(iteration))
    require_unpruned(iteration)
    return file


def diff_file(diff: Diff, format: DiffFormat) -> HttpResponseBase:
    name = f"{diff['baseline_path']}-to-{diff['candidate_path']}"
    match format:
        case "json":
            return _attachment(name, "json", _json_with(diff, "entries", diff["entries"]))
        case "markdown":
            return _attachment(name, "md", diff_lines(diff))
        case "csv":
            return _attachment(name, "csv", diff_records(diff))


def transcript_file(cell: Cell, repeat: int = 1) -> HttpResponseBase:
    name = f"event_log-{cell.iteration_id}-{cell.position}{f'-{repeat}' * (repeat != 1)}"
    return _attachment(name, "jsonl", [write_transcript(transcript_of(cell, repeat))])


def _json_with(members: Mapping[str, object], name: str, many: Iterable[object]) -> Iterator[bytes]:
    """An object whose last member is a long array."""
    rest = {key: value for key, value in members.items() if key != name}
    yield msgspec.json.encode(rest | {name: []}).removesuffix(b"]}")
    for index, each in enumerate(many):
        yield b"," * bool(index) + msgspec.json.encode(each)
    yield b"]}"


def _attachment(name: str, extension: str, content: Iterable[str | bytes]) -> HttpResponseBase:
    """It is written out whole first, so that a fault is an error, and not a report cut short."""
    file = SpooledTemporaryFile(MIB, dir=str(settings.STATE_DIR))  # noqa: SIM115
    for part in content:
        file.write(part.encode() if isinstance(part, str) else part)
    response = response_of(_pieces_of(file), file.tell())
    response["Content-Type"] = _TYPES[extension]
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.{extension}") or ""
    return response


def _pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, MIB), b"")
