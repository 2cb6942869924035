"""The status that a commit is due, and what has become of it."""

from datetime import datetime

from typing_extensions import TypedDict

from runs.forge.models import Candidate, CommitStatus, Forge
from runs.forge.rules import Entry, Reading, State, Status, deciding, status_of
from runs.models import Run
from runs.reports.gate import gate_of
from runs.reports.runs import is_busy
from runs.states import RunStatus


class ForgeReport(TypedDict):
    """`context` is the check to require. `failing` counts the commits whose last post failed."""

    repository: str
    api_url: str
    context: str
    set_by: str
    set_at: datetime
    failing: int
    last_error: str | None


class StatusReport(TypedDict):
    """What GitHub last accepted. `state` is null before that, and while a post is in doubt."""

    commit: str
    state: State | None
    description: str | None
    run: str | None
    posted_at: datetime | None
    error: str | None
    next_try_at: datetime | None


class RunsStatus(TypedDict):
    """`due` is the state that the Runs of its commit call for now, and `posted` says that GitHub
    has accepted it. A Run that gets no status has an `objection` instead.
    """

    enabled: bool
    objection: str | None
    due: State | None
    posted: bool
    status: StatusReport | None


def due_status(status: CommitStatus) -> Status:
    rows = status.candidates.values_list("run", "run__options", "submitted_at", "run__created_at")
    entries = [
        Entry(run, origin["pull_request"], origin["folder"], origin["pipeline"], *times)
        for run, options, *times in rows
        for origin in [options["origin"]]
    ]
    return status_of([_read(entry) for entry in deciding(entries)])


def _read(entry: Entry) -> Reading:
    run = Run.objects.select_related("snapshot", "submitter").get(pk=entry.run)
    if is_busy(run):
        return Reading(entry, RunStatus.RUNNING)
    gate = gate_of(run)
    status = gate["status"]
    causes = [each for each in gate["blocking"] if each["status"] == status] or gate["waived"]
    return Reading(entry, status, len(causes), status is RunStatus.YELLOW and not gate["pending"])


def report_forge(forge: Forge) -> ForgeReport:
    failing = forge.statuses.exclude(error="").order_by("-pk")
    return {
        "repository": forge.repository,
        "api_url": forge.api_url,
        "context": forge.context,
        "set_by": forge.set_by.username,
        "set_at": forge.set_at,
        "failing": failing.count(),
        "last_error": failing.values_list("error", flat=True).first(),
    }


def report_status(status: CommitStatus) -> StatusReport:
    known = bool(status.state)
    return {
        "commit": status.commit,
        "state": State(status.state) if known else None,
        "description": status.description if known else None,
        "run": status.run_id,
        "posted_at": status.posted_at,
        "error": status.error or None,
        "next_try_at": status.next_try_at if status.error else None,
    }


def candidate_of(run: Run) -> Candidate | None:
    if not run.options.get("origin"):
        return None
    return Candidate.objects.select_related("status").filter(run=run).first()


def status_for(run: Run) -> RunsStatus:
    candidate = candidate_of(run)
    if candidate and (status := candidate.status):
        due = due_status(status).state
        return {
            "enabled": True,
            "objection": None,
            "due": due,
            "posted": status.state == due,
            "status": report_status(status),
        }
    enabled = Forge.objects.filter(pk=run.project_id).exists()
    if candidate:
        objection = candidate.objection
    elif not enabled:
        objection = "Commit statuses are off for this Project."
    elif run.options.get("origin"):
        objection = "It began before commit statuses were turned on."
    else:
        objection = "It names no commit."
    return {
        "enabled": enabled,
        "objection": objection,
        "due": None,
        "posted": False,
        "status": None,
    }
