"""What a Run came to. The last line is always its status and its URL."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from artifactize.cli.client import Client, route
from artifactize.cli.output import dim, say_all, status
from artifactize.cli.views import lines
from artifactize.cli.views.lines import Line
from artifactize.cli.views.words import count, dotted, duration, moment
from runs.errors import Refusal
from runs.states import Kind
from runs.states import RequestStatus as Status

if TYPE_CHECKING:
    from runs.reports.types import RequestReport, RunReport, RunSummary

TAIL_LINES = 15
MOST_TAILS = 10
_LONGEST_LOG_LINE = 400


def show_outcome(client: Client, run: RunReport) -> None:
    by_status = defaultdict(list)
    for request in run["requests"]:
        by_status[request["status"]].append(request)
    results = [(each["eval"], each["receipt"]) for each in run["requests"] if each["receipt"]]
    passed = by_status.pop(Status.GREEN, [])
    red, errors = by_status.pop(Status.RED, []), by_status.pop(Status.ERROR, [])
    signoffs = by_status.pop(Status.DEFERRED, [])
    reused = [*passed, *by_status.get(Status.PROVISIONAL, [])]
    say_all(
        [
            # When the whole Run failed, its Requests' errors only repeat the cause.
            *_failures(client, red if run["error"] else [*red, *errors]),
            *(
                line
                for unmet in by_status.values()
                for line in lines.at_most([lines.request_line(each) for each in unmet])
            ),
            *lines.unreviewed_lines(run["unreviewed"]),
            *lines.passed_lines([each["eval"] for each in passed if not each["reused"]]),
            *lines.reuse_lines(
                (each["eval"], each["receipt"])
                for each in reused
                if each["reused"] and each["receipt"]
            ),
            *lines.receipt_warnings(results),
            *(line for each in signoffs for line in lines.signoff_lines(each)),
            *([text] for text in (run["error"] or "").splitlines()),
            closing_line(run),
        ]
    )


def closing_line(run: RunSummary) -> Line:
    ended = run["ended_at"]
    summary = dotted(
        count(run["eval_count"], "Eval"),
        f"{run['executions_started']:,} executed",
        f"{run['reused_count']:,} reused",
        duration((moment(ended) - moment(run["created_at"])).total_seconds()) if ended else None,
    )
    return [status(run["status"], lines.LABEL_WIDTH), " ", summary, "  ", run["url"]]


def _failures(client: Client, failed: Sequence[RequestReport]) -> Iterator[Line]:
    for request in failed[:MOST_TAILS]:
        yield []
        yield lines.request_line(request)
        yield from _evidence(client, request)
    if failed:
        yield []
    yield from lines.at_most([lines.request_line(each) for each in failed[MOST_TAILS:]])


def _evidence(client: Client, request: RequestReport) -> Iterator[Line]:
    try:
        text = _grounds(client, request).rstrip().splitlines()
    except Refusal as refusal:  # The verdict stands, and must still be told.
        text = refusal.detail.splitlines()
    if (hidden := len(text) - TAIL_LINES) > 0:
        command = f"artifactize request logs {request['id']}"
        yield [dim(f"  │ … {count(hidden, 'earlier line')}: {command}")]
    for line in text[-TAIL_LINES:]:
        yield [dim("  │ "), line[:_LONGEST_LOG_LINE], "…" * (len(line) > _LONGEST_LOG_LINE)]
    yield ["  ", dim(request["url"])]


def _grounds(client: Client, request: RequestReport) -> str:
    """A command's log, or what a person wrote."""
    if request["kind"] != Kind.HUMAN:
        return str(client.get(route("requests", request["id"], "logs"))["log"])
    if not request["receipt"]:
        return ""
    receipt = client.get(route("receipts", request["receipt"]["id"]))
    fields = [f"{name}: {value}" for name, value in receipt["fields"].items()]
    return "\n".join([*fields, receipt["comment"]])
