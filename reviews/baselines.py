"""The earlier versions that a sign-off can be compared with. Each file of an `each` has its own."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Exists, Max, OuterRef, QuerySet

from runs.database import batches
from runs.models import Receipt, Request
from runs.projects.models import User
from runs.states import Kind, Verdict


def last_approved(requests: Iterable[Request], before: int | None = None) -> dict[str, Receipt]:
    """By Request id. A GREEN that was revoked, overruled or only a waiver vouches for nothing."""
    newer = Receipt.objects.filter(
        project=OuterRef("project"), key=OuterRef("key"), pk__gt=OuterRef("pk")
    ).exclude(key="")
    greens = _signed(before).filter(verdict=Verdict.GREEN, revocation=None)
    return _latest(greens.exclude(Exists(newer)), requests)


def last_rejected(requests: Iterable[Request], before: int | None = None) -> dict[str, Receipt]:
    """A revoked RED counts here: its reasons may still be true."""
    return _latest(_signed(before).filter(verdict=Verdict.RED), requests)


def last_answered(
    user: User, requests: Iterable[Request], before: int | None = None
) -> dict[str, Receipt]:
    return _latest(_signed(before).filter(submissions__author=user), requests)


def _signed(before: int | None) -> QuerySet[Receipt]:
    """`before` is a Receipt's id, to look back from a sign-off that has been decided."""
    signed = Receipt.objects.filter(kind=Kind.HUMAN, waiver=False)
    return signed.filter(pk__lt=before) if before else signed


def _latest(receipts: QuerySet[Receipt], requests: Iterable[Request]) -> dict[str, Receipt]:
    """That of the Request's own Lane is preferred. Select each Request's `run` beforehand."""
    listed = list(requests)
    projects = {each.run.project_id for each in listed}
    by_lane: dict[tuple[int, str], dict[int | None, int]] = defaultdict(dict)
    for batch in batches({each.eval for each in listed}):
        named = receipts.filter(project__in=projects, eval__in=batch)
        for project, name, lane, newest in named.values_list(
            "project", "eval", "run__lane"
        ).annotate(Max("pk")):
            by_lane[project, name][lane] = newest
    chosen = {}
    for each in listed:
        if lanes := by_lane.get((each.run.project_id, each.eval)):
            own = lanes.get(each.run.lane_id) if each.run.lane_id else None
            chosen[each.pk] = own or max(lanes.values())
    found = Receipt.objects.select_related("author", "revocation").in_bulk(set(chosen.values()))
    return {request: found[receipt] for request, receipt in chosen.items()}
