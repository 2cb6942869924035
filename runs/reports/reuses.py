"""Where a Receipt was reused. Runs list their Receipts, so this searches some of them at a time."""

from datetime import datetime

from django.db.models import Q
from typing_extensions import TypedDict

from runs.models import Receipt, Request, Run

RUNS_AT_ONCE = 200


class ReusingRequest(TypedDict):
    request: str
    run: str
    submitter: str
    lane: str | None
    created_at: datetime


class Reuses(TypedDict):
    """Within `searched` Runs, newest first. `next` is the `offset` of those before them, if any."""

    items: list[ReusingRequest]
    searched: int
    next: int | None


def reuses_of(receipt: Receipt, offset: int = 0) -> Reuses:
    joined = Request.objects.reused().filter(execution=receipt.execution_id)
    requests = dict(joined.values_list("run", "pk"))
    # A Run that joined the work, or whose scripts were still running, began before the Receipt.
    candidates = Run.objects.filter(
        project=receipt.project_id, created_at__gte=receipt.run.created_at
    )
    runs = list(candidates.values_list("pk", flat=True)[offset : offset + RUNS_AT_ONCE + 1])
    searched, is_last = runs[:RUNS_AT_ONCE], len(runs) <= RUNS_AT_ONCE
    earlier = joined.filter(run__created_at__lt=receipt.run.created_at).values("run")
    reusing = Q(pk__in=searched) & (_lists(receipt.pk) | Q(pk__in=joined.values("run")))
    found = Run.objects.filter(reusing | Q(pk__in=earlier) if is_last else reusing)
    return {
        "items": [
            {
                "request": requests.get(run.id) or run.request_id(run.reused.index(receipt.pk)),
                "run": run.id,
                "submitter": run.submitter.username,
                "lane": run.lane.name if run.lane else None,
                "created_at": run.created_at,
            }
            for run in found.select_related("submitter", "lane")
        ],
        "searched": len(searched),
        "next": None if is_last else offset + RUNS_AT_ONCE,
    }


def _lists(receipt_id: int) -> Q:
    """In the text of a JSON list, which has no spaces."""
    return (
        Q(reused=[receipt_id])
        | Q(reused__startswith=f"[{receipt_id},")
        | Q(reused__contains=f",{receipt_id},")
        | Q(reused__endswith=f",{receipt_id}]")
    )
