"""What a Run came to. The last line is always its status and its URL."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from artifactize.cli.client import Client, route
from artifactize.cli.output import dim, say_all, status
from artifactize.cli.views import lines
from artifactize.cli.views.convergence import receipt_lines
from artifactize.cli.views.lines import Line
from artifactize.cli.views.words import count, dotted, duration, moment, plainly
from runs.errors import Refusal
from runs.states import Kind
from runs.states import RequestStatus as Status

if TYPE_CHECKING:
    from runs.reports.types import RequestReport, RunReport, RunSummary

TAIL_LINES = 15
MOST_TAILS = 10
_LONGEST_LOG_LINE = 400
_LONGEST_PARAGRAPH = 2000


def show_outcome(client: Client, run: RunReport) -> None:
    say_all(outcome_lines(client, run))


def outcome_lines(client: Client, run: RunReport) -> list[Line]:
    by_status = defaultdict(list)
    for request in run["requests"]:
        by_status[request["status"]].append(request)
    results = [(each["eval"], each["receipt"]) for each in run["requests"] if each["receipt"]]
    passed = by_status.pop(Status.GREEN, [])
    red, errors = by_status.pop(Status.RED, []), by_status.pop(Status.ERROR, [])
    signoffs = by_status.pop(Status.DEFERRED, [])
    reused = [*passed, *by_status.get(Status.PROVISIONAL, [])]
    return [
        # When the whole Run failed, its Requests' errors only repeat the cause.
        *_failures(client, red if run["error"] else [*red, *errors]),
        *_mild_survivors(client, reused),
        *_comments(run),
        *(line for unmet in by_status.values() for line in lines.unmet_lines(unmet)),
        *lines.unreviewed_lines(run["unreviewed"]),
        *lines.passed_lines([each["eval"] for each in passed if not each["reused"]]),
        *lines.reuse_lines(
            (each["eval"], each["kind"], each["receipt"])
            for each in reused
            if each["reused"] and each["receipt"]
        ),
        *lines.receipt_warnings(results),
        *lines.signoff_lines(signoffs),
        *lines.spending_lines("Spent", run["spent"]),
        *lines.spending_lines("Saved", run["saved"]),
        *([text] for text in (run["error"] or "").splitlines()),
        closing_line(run),
    ]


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
    yield from lines.unmet_lines(failed[MOST_TAILS:])


def _comments(run: RunReport) -> Iterator[Line]:
    """All of them, since the author has to answer each."""
    for eval_id, comments in groupby(run["comments"], itemgetter("eval")):
        yield lines.labelled(dim("Comments"), eval_id)
        yield from lines.comment_lines(comments)


def _mild_survivors(client: Client, passed: Sequence[RequestReport]) -> Iterator[Line]:
    """A panel's GREEN may leave Findings that are below `red_at`."""
    panels = [each for each in passed if each["kind"] == Kind.CONVERGE and not each["reused"]]
    for request in panels[:MOST_TAILS]:
        if survivors := _survivors(client, request):
            yield from (lines.request_line(request), *survivors, [])


def _survivors(client: Client, request: RequestReport) -> list[Line]:
    if not request["receipt"]:
        return []
    try:
        receipt = client.get(route("receipts", request["receipt"]["id"]))
    except Refusal as refusal:
        return [*map(lines.quoted, refusal.detail.splitlines())]
    return receipt_lines(receipt["fields"], request["url"])


def _evidence(client: Client, request: RequestReport) -> Iterator[Line]:
    if request["kind"] == Kind.CONVERGE:
        yield from _survivors(client, request) or [["  ", dim(request["url"])]]
        return
    try:
        text = grounds_of(client, request).rstrip().splitlines()
    except Refusal as refusal:  # The verdict stands, and must still be told.
        text = refusal.detail.splitlines()
    yield from (_end_of if request["kind"] == Kind.RUNTIME else _start_of)(text, request["id"])
    yield ["  ", dim(request["url"])]


def _end_of(log: Sequence[str], request_id: str) -> Iterator[Line]:
    if (hidden := len(log) - TAIL_LINES) > 0:
        yield [dim(f"  │ … {count(hidden, 'earlier line')}: artifactize request logs {request_id}")]
    yield from (_clipped(line, _LONGEST_LOG_LINE) for line in log[-TAIL_LINES:])


def _start_of(grounds: Sequence[str], request_id: str) -> Iterator[Line]:
    yield from (_clipped(line, _LONGEST_PARAGRAPH) for line in grounds[:TAIL_LINES])
    if (hidden := len(grounds) - TAIL_LINES) > 0:
        yield [dim(f"  │ … {count(hidden, 'more line')}: artifactize request show {request_id}")]


def _clipped(line: str, most: int) -> Line:
    return lines.quoted(line[:most] + "…" * (len(line) > most))


def grounds_of(client: Client, request: RequestReport) -> str:
    """A command's log, or what a person or a model wrote."""
    if request["kind"] == Kind.RUNTIME:
        return str(client.get(route("requests", request["id"], "logs"))["log"])
    if not request["receipt"]:
        return ""
    receipt = client.get(route("receipts", request["receipt"]["id"]))
    fields = [
        f"{name}: {plainly(item)}"
        for name, value in receipt["fields"].items()
        for item in (value if isinstance(value, list) else [value])
    ]
    approvals = [
        dotted(f"{each['author']} had approved", each["comment"])
        for each in receipt["signers"]
        if each["verdict"] != receipt["verdict"]
    ]
    return "\n".join(filter(None, [receipt["comment"], *fields, *approvals]))
