"""Fetching what a report adds to a Run: logs, rationales, Findings, comments and places."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from artifactize.cli.ci.origin import folder_of
from artifactize.cli.client import route
from artifactize.cli.context import Context
from artifactize.cli.output import harmless
from artifactize.cli.reports.cases import Case, Note, Outcome, Report, report_of
from artifactize.cli.scanning import scan_root
from artifactize.cli.views.outcome import grounds_of
from artifactize.cli.waiting import Wait
from runs.artifacts.model import file_of
from runs.artifacts.plan import Planner
from runs.errors import Refusal
from runs.states import Kind
from runs.trees.limits import Limits
from runs.trees.tree import join

if TYPE_CHECKING:
    from runs.reports.types import RequestReport, RunReport

MOST_GROUNDS = 200
LONGEST_GROUNDS = 8000


def gather(context: Context, wait: Wait, run_id: str) -> Report:
    # The Run first: whatever it shows as passed, the later Gate can still object to.
    run: RunReport = wait.get(route("runs", run_id))
    report = report_of(run, wait.get(route("runs", run_id, "gate")))
    requests = {each["eval"]: each for each in run["requests"]}
    comments = defaultdict(list)
    for each in run["comments"]:
        line = each["line"] if each["side"] == "new" else None
        comments[each["eval"]].append(Note(each["path"], line, f"{each['author']}: {each['text']}"))
    cases, left = [], MOST_GROUNDS
    for case in report.cases:
        request, grounds, notes = requests.get(case.id), "", comments[case.id]
        if request and request["kind"] == Kind.CONVERGE and case.outcome is not Outcome.WAIVED:
            notes = _findings(wait, request)
        elif request and left and request["status"] in ("RED", "ERROR") and request["execution"]:
            grounds, left = _grounds(context, wait, request), left - 1
        cases.append(case._replace(grounds=grounds, notes=notes))
    return report._replace(cases=cases)


def _grounds(context: Context, wait: Wait, request: RequestReport) -> str:
    text = harmless(wait.insist(lambda: grounds_of(context.client, request))).rstrip()
    if len(text) <= LONGEST_GROUNDS:
        return text
    is_log = request["kind"] == Kind.RUNTIME
    return f"…{text[-LONGEST_GROUNDS:]}" if is_log else f"{text[:LONGEST_GROUNDS]}…"


def _findings(wait: Wait, request: RequestReport) -> list[Note]:
    """Also of a GREEN, which may leave some that are below `red_at`."""
    if not request["receipt"]:
        return []
    fields = wait.get(route("receipts", request["receipt"]["id"]))["fields"]
    return [
        Note(place["file"], place["line"], f"{each['title']}\n{each['detail']}", each["severity"])
        for each in fields.get("findings", ())
        for place in [each["location"]]
    ]


def with_places(report: Report, root: str) -> Report:
    """From the checkout's own declarations, which are what a SARIF viewer shows."""
    artifacts = {}
    if any(case.outcome is not Outcome.PASSED for case in report.cases):
        with suppress(Refusal):  # They may have changed since, and places are only a help.
            checkout = scan_root(root, Limits())
            artifacts = dict(Planner(checkout, Limits()).plan(checkout.root).artifacts)

    def place(case: Case) -> str:
        if not (artifact := artifacts.get(case.id.partition("/")[0])):
            return ""
        if file := file_of(case.id):
            return join(artifact.folder, file)
        return artifact.path if artifact.kind == "file" else artifact.declared_in

    cases = [case._replace(path=place(case)) for case in report.cases]
    return report._replace(cases=cases, folder=folder_of(root))
