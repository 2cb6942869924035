"""What the report files say. An Eval has passed only if its Request and the Gate both say so."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from artifactize.cli.output import harmless
from runs.states import Kind, RequestStatus, RunStatus

if TYPE_CHECKING:
    from runs.reports.types import Blocker, Gate, RequestReport, RunReport

WHOLE_RUN = "_project/run"


class Outcome(StrEnum):
    """Worst first."""

    FAILED = "failed"
    UNJUDGED = "not judged"
    BLOCKED = "blocked"
    WAITING = "waiting"
    WAIVED = "waived"
    PASSED = "passed"


class Note(NamedTuple):
    """A surviving Finding, or a reviewer's comment."""

    path: str
    line: int | None
    text: str
    severity: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Case(NamedTuple):
    id: str
    outcome: Outcome
    status: str
    reason: str = ""
    title: str = ""
    url: str = ""
    seconds: float = 0
    reused: bool = False
    is_command: bool = False
    grounds: str = ""
    """The end of a command's log, or what a model or a person wrote."""
    notes: Sequence[Note] = ()
    path: str = ""
    """The file that it judged, or else its declaration."""

    @property
    def summary(self) -> str:
        return harmless(f"{self.status}: {self.reason}" if self.reason else self.status)


class Report(NamedTuple):
    status: str
    cases: Sequence[Case]
    run: RunReport | None = None
    folder: str = ""
    """The project's, within its repository."""

    def count(self, *outcomes: Outcome) -> int:
        return sum(case.outcome in outcomes for case in self.cases)


def failure(cause: str, run: RunReport | None) -> Report:
    """For when the command could not find out."""
    url = run["url"] if run else ""
    return Report("ERROR", [Case(WHOLE_RUN, Outcome.UNJUDGED, "ERROR", cause, url=url)], run)


def report_of(run: RunReport, gate: Gate) -> Report:
    blockers = {each["request"]: each for each in gate["blocking"]}
    waivers = {each["request"]: f"By {each['author']}: {each['reason']}" for each in gate["waived"]}
    cases = [
        *_of_whole_run(run, gate),
        *(_case(each, blockers.get(each["id"]), waivers) for each in run["requests"]),
    ]
    status = gate["status"]
    # The Gate may have become GREEN since the Run was read, or ended. These cases are the Run's.
    if run["busy"] or (status == RunStatus.GREEN and run["status"] != RunStatus.WAITING_HUMAN):
        status = RunStatus.RUNNING if run["busy"] else run["status"]
    return Report(status, cases, run)


def _of_whole_run(run: RunReport, gate: Gate) -> Iterator[Case]:
    causes = [(each["status"], each["reason"]) for each in gate["blocking"] if not each["request"]]
    if run["busy"]:
        causes.append((RunStatus.RUNNING, "The wait ran out before the Run ended."))
    if causes:
        reason = " ".join(reason for _, reason in causes)
        yield Case(WHOLE_RUN, Outcome.UNJUDGED, causes[0][0], reason, url=run["url"])


def _case(request: RequestReport, blocker: Blocker | None, waivers: Mapping[str, str]) -> Case:
    outcome = _outcome(request, blocker)
    status: str = request["status"]
    reason = request["reason"]
    if outcome is Outcome.WAIVED:
        status, reason = "Waived", waivers.get(request["id"], "")
    elif blocker:
        reason = blocker["reason"]
        if status in (RequestStatus.GREEN, RequestStatus.PROVISIONAL, RequestStatus.RED):
            status = blocker["status"]
    return Case(
        request["eval"],
        outcome,
        status,
        reason,
        request["title"],
        request["url"],
        0 if request["reused"] else (request["duration_ms"] or 0) / 1000,
        request["reused"],
        request["kind"] == Kind.RUNTIME,
    )


def _outcome(request: RequestReport, blocker: Blocker | None) -> Outcome:
    status, receipt = request["status"], request["receipt"]
    objection = blocker["status"] if blocker else None
    if objection == RunStatus.RED or (status == RequestStatus.RED and not blocker):
        return Outcome.FAILED
    if objection == RunStatus.YELLOW or (status == RequestStatus.DEFERRED and not blocker):
        return Outcome.WAITING
    if status == RequestStatus.BLOCKED:
        return Outcome.BLOCKED
    if blocker or not receipt or receipt["revoked"]:
        return Outcome.UNJUDGED
    if receipt["waiver"]:
        return Outcome.WAIVED
    if status == RequestStatus.PROVISIONAL:
        return Outcome.WAITING
    return Outcome.PASSED if status == RequestStatus.GREEN else Outcome.UNJUDGED
