"""A Run as users see it."""

from collections.abc import Iterable
from datetime import timedelta

from django.conf import settings
from django.db.models import Max

from runs.models import Run
from runs.models.receipts import Stub
from runs.models.signoffs import Submission
from runs.reports.money import spent_and_saved
from runs.reports.requests import report_rows, requests_of
from runs.reports.types import Progress, RequestReport, RunComment, RunReport, RunSummary
from runs.states import Kind, RequestStatus, RunStatus

SUMMARY_RELATIONS = "project", "snapshot", "lane", "submitter", "cancelled_by", "repeated_by"
_UNFINISHED = RequestStatus.QUEUED, RequestStatus.RUNNING, RequestStatus.WAIT_DEPENDENCY


def run_url(run: Run) -> str:
    return settings.PUBLIC_URL + run.get_absolute_url()


def is_busy(run: Run) -> bool:
    """A Run is WAITING_HUMAN from its first sign-off on, whatever machines still have to do."""
    if run.status == RunStatus.WAITING_HUMAN:
        return run.requests.filter(status__in=_UNFINISHED).exists()
    return run.is_open


def summarize_run(run: Run) -> RunSummary:
    grace = timedelta(seconds=run.idle_grace_seconds)
    return {
        "run": run.id,
        "project": run.project.name,
        "status": RunStatus(run.status),
        "satisfied": run.status == RunStatus.GREEN,
        "error": run.failure or None,
        "url": run_url(run),
        "snapshot": run.snapshot.digest,
        "lane": run.lane.name if run.lane else None,
        "submitter": run.submitter.username,
        "trusted": run.trusted,
        "repeats": run.repeats_id,
        "repeated_by": run.repeated_by.username if run.repeated_by else None,
        "options": run.options,
        "eval_count": run.eval_count,
        "reused_count": run.reused_count,
        "executions_started": run.executions_started,
        "created_at": run.created_at,
        "ended_at": run.ended_at,
        "idle_grace_seconds": run.idle_grace_seconds,
        "idle_until": run.idle_since + grace if run.idle_since and run.is_open else None,
    }


def report_run(run: Run, known: Iterable[Stub] = ()) -> RunReport:
    revision = revision_of(run)  # Read first, so that a change meanwhile is told again, not lost.
    busy = is_busy(run)
    spent, saved = spent_and_saved(run)
    requests = requests_of(run, known)
    return {
        **summarize_run(run),
        "requests": requests,
        "comments": _comments(requests),
        "unreviewed": run.agenda.unreviewed,
        "spent": spent,
        "saved": saved,
        "busy": busy,
        "revision": revision,
    }


def _comments(requests: Iterable[RequestReport]) -> list[RunComment]:
    signed = {
        each["receipt"]["id"]: each["eval"]
        for each in requests
        if each["kind"] == Kind.HUMAN and each["receipt"]
    }
    if not signed:
        return []
    commented = Submission.objects.exclude(comments=[]).select_related("author").order_by("pk")
    return [
        {**comment, "eval": signed[submission.receipt_id or 0]}
        for submission in commented.filter(receipt__among=signed)
        for comment in submission.report()["comments"]
    ]


def report_progress(run: Run, after: int) -> Progress:
    revision, busy = revision_of(run), is_busy(run)
    changed = run.requests.filter(revision__gt=after).order_by("revision", "position")
    spent, saved = spent_and_saved(run)
    return {
        **summarize_run(run),
        "requests": report_rows(changed),
        "spent": spent,
        "saved": saved,
        "busy": busy,
        "revision": revision,
    }


def revision_of(run: Run) -> int:
    return run.requests.aggregate(newest=Max("revision"))["newest"] or 0
