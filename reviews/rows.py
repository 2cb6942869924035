"""All that the queue shows of a review. A page of them costs the same queries as one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from typing_extensions import TypedDict

from reviews.baselines import last_approved
from reviews.policy import Standing
from reviews.queue import Entry
from reviews.signoffs import Holder
from reviews.waitlist import NO_FILTERS, Filters, Waitlist
from runs.artifacts.model import family_of, file_of
from runs.models import Receipt, Request, Submission
from runs.models.covers import Inputs
from runs.projects.access import Actor
from runs.reports.changes import Overlay
from runs.reports.requests import request_url
from runs.snapshots.store import Store
from runs.states import Verdict
from runs.trees import tree

RECENT_SUBMISSIONS = 2000


class ClaimReport(TypedDict):
    user: str
    since: datetime
    lapses_at: datetime


class Heading(TypedDict):
    request: str
    eval: str
    title: str
    project: str
    run: str
    lane: str | None
    submitter: str
    files: int | None
    url: str


class QueueRow(Heading):
    """`files` is how many wait, and null without `each`.

    `changed_files` counts from the last approved version, or is all of them if `first_review`.
    """

    standing: Standing
    since: datetime
    changed_files: int
    first_review: bool
    runs_waiting: int
    claims: list[ClaimReport]
    approvals: int
    answered: int


class DoneRow(Heading):
    """One submit. With `each`, `verdict` is RED if that of any file is.

    `revoked` is how many of its Receipts were.
    """

    author: str
    verdict: Verdict
    decided: bool
    revoked: int
    submitted_at: datetime


def report_claims(holders: Iterable[Holder]) -> list[ClaimReport]:
    """Each person once."""
    return [
        {"user": each.name, "since": each.since, "lapses_at": each.lapses_at}
        for each in {holder.user: holder for holder in holders}.values()
    ]


def describe(waitlist: Waitlist, entries: Sequence[Entry]) -> list[QueueRow]:
    requests = _requests(each.request for each in entries)
    approved = last_approved(requests.values())
    sizes = _changed_files([r for r in requests.values() if not file_of(r.eval)], approved)
    runs, started = defaultdict(set), {}
    executions = {member.execution for each in entries for member in each.members}
    joined = Request.objects.deferred().filter(execution__among=executions)
    for execution, run, since in joined.values_list("execution", "run", "execution__started_at"):
        runs[execution].add(run)
        started[execution] = since

    def row(entry: Entry) -> QueueRow:
        request, signoffs = requests[entry.request], list(map(waitlist.signoff, entry.members))
        executions = [each.execution for each in entry.members]
        return {
            **_heading(request, len(entry.members)),
            "standing": entry.standing,
            "since": started.get(executions[0], request.run.created_at),
            "changed_files": sizes.get(request.pk, len(entry.members)),
            "first_review": request.pk not in approved,
            "runs_waiting": len({run for each in executions for run in runs[each]}),
            "claims": report_claims(holder for each in signoffs for holder in each.claims),
            "approvals": signoffs[0].policy.approvals,
            "answered": min(len(each.approvals) for each in signoffs),
        }

    return list(map(row, entries))


def done(actor: Actor, filters: Filters = NO_FILTERS) -> "QuerySet[Submission, dict[str, Any]]":
    """Recent submits, newest first, for `describe_done`. Others' show once they are decided."""
    visible = Submission.objects.filter(
        filters.on("request__"),
        Q(receipt__isnull=False) | Q(author=actor.user),
        project__in=actor.projects(),
        voided_at=None,
    )
    recent = visible.order_by("-pk").values("pk")[:RECENT_SUBMISSIONS]
    submits = Submission.objects.filter(pk__in=recent).values("created_at", "author__username")
    return submits.annotate(
        first=Min("request"),
        files=Count("pk"),
        decided=Count("receipt"),
        revoked=Count("receipt__revocation"),
        reds=Count("pk", filter=Q(verdict=Verdict.RED)),
    ).order_by("-created_at")


def describe_done(submits: Iterable[dict[str, Any]]) -> list[DoneRow]:
    listed = list(submits)
    requests = _requests(each["first"] for each in listed)
    return [
        {
            **_heading(requests[each["first"]], each["files"]),
            "author": each["author__username"],
            "verdict": Verdict.RED if each["reds"] else Verdict.GREEN,
            "decided": each["decided"] == each["files"],
            "revoked": each["revoked"],
            "submitted_at": each["created_at"],
        }
        for each in listed
    ]


def _requests(ids: Iterable[str]) -> dict[str, Request]:
    requests = Request.objects.select_related("run__project", "run__lane", "run__submitter")
    of_run = "created_at", "project__name", "lane__name", "submitter__username"
    shown = requests.only("eval", "title", "covers", *(f"run__{each}" for each in of_run))
    return {each.pk: each for each in shown.filter(id__among=ids)}


def _heading(request: Request, files: int) -> Heading:
    run = request.run
    return {
        "request": request.pk,
        "eval": family_of(request.eval),
        "title": request.title,
        "project": run.project.name,
        "run": run.pk,
        "lane": run.lane.name if run.lane else None,
        "submitter": run.submitter.username,
        "files": files if file_of(request.eval) else None,
        "url": request_url(request.pk),
    }


def _changed_files(requests: Sequence[Request], approved: dict[str, Receipt]) -> dict[str, int]:
    """By Request. A Project's Artifacts are compared as one tree, so queries follow its depth."""
    Request.with_inputs(requests)
    Receipt.with_inputs(approved.values())
    pairs: dict[int, dict[tuple[str | None, str | None], list[str]]] = defaultdict(dict)
    for request in requests:
        old: Inputs = approved[request.pk].inputs if request.pk in approved else {}
        for name in {*old, *request.inputs}:
            before, after = (
                each[name][3] if name in each else None for each in (old, request.inputs)
            )
            pairs[request.run.project_id].setdefault((before, after), []).append(request.pk)
    sizes = Counter(dict.fromkeys((each.pk for each in requests), 0))
    for project, wanted in pairs.items():
        roots = {
            side: {
                str(at): tree.Entry(tree.FOLDER, digest)
                for at, pair in enumerate(wanted)
                if (digest := pair[index])
            }
            for index, side in enumerate(("old", "new"))
        }
        counts = Counter(
            int(path.partition("/")[0])
            for path, *entries in tree.compare(Overlay(roots, Store(project)), "old", "new")
            if any(each and each.kind != tree.FOLDER for each in entries)
        )
        for at, owners in enumerate(wanted.values()):
            for owner in owners:
                sizes[owner] += counts[at]
    return dict(sizes)
