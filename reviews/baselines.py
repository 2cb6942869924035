"""The earlier versions that a sign-off can be compared with. Each file of an `each` has its own."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Exists, F, Max, OuterRef, QuerySet, Value

from runs.models import Receipt, Request
from runs.projects.models import Project, User
from runs.states import Kind, Verdict


def last_approved(requests: Iterable[Request], before: int | None = None) -> dict[str, Receipt]:
    """By Request id. Only an approval under the same criteria counts.

    Otherwise a submitter could weaken the policy, approve anything, restore the policy, and have
    the real reviewers shown nothing of it.
    """
    return _latest(_approvals(before), requests, same_criteria=True)


def last_approved_at_all(
    requests: Iterable[Request], before: int | None = None
) -> dict[str, Receipt]:
    return _latest(_approvals(before), requests)


def last_rejected(requests: Iterable[Request], before: int | None = None) -> dict[str, Receipt]:
    """A revoked RED counts here: its reasons may still be true."""
    return _latest(_signed(before).filter(verdict=Verdict.RED), requests)


def last_answered(
    user: User, requests: Iterable[Request], before: int | None = None
) -> dict[str, Receipt]:
    return _latest(_signed(before).filter(submissions__author=user), requests)


def still_approve(project: Project, receipts: Collection[int]) -> bool:
    standing = _approvals(None).filter(project=project)
    return standing.filter(pk__among=receipts).count() == len(receipts)


def _signed(before: int | None) -> QuerySet[Receipt]:
    """`before` is a Receipt's id, to look back from a sign-off that has been decided."""
    signed = Receipt.objects.filter(kind=Kind.HUMAN, waiver=False)
    return signed.filter(pk__lt=before) if before else signed


def _approvals(before: int | None) -> QuerySet[Receipt]:
    """A GREEN that was revoked, overruled or only a waiver vouches for nothing."""
    newer = Receipt.objects.filter(
        project=OuterRef("project"), key=OuterRef("key"), pk__gt=OuterRef("pk")
    ).exclude(key="")
    return _signed(before).filter(verdict=Verdict.GREEN, revocation=None).exclude(Exists(newer))


def _latest(
    receipts: QuerySet[Receipt], requests: Iterable[Request], *, same_criteria: bool = False
) -> dict[str, Receipt]:
    """That of the Request's own Lane is preferred. Select each Request's `run` beforehand."""
    listed = list(requests)
    projects = {each.run.project_id for each in listed}
    criteria = F("criteria") if same_criteria else Value("")
    found = defaultdict(list)
    names = list({each.eval for each in listed})
    named = receipts.filter(project__in=projects, eval__among=names).annotate(asked=criteria)
    groups = named.values_list("project", "eval", "run__lane", "asked").annotate(Max("pk"))
    for project, name, lane, asked, newest in groups:
        found[project, name].append((lane, asked, newest))
    listed = [each for each in listed if (each.run.project_id, each.eval) in found]
    wanted = _criteria_of(listed) if same_criteria and listed else {}
    chosen = {}
    for each in listed:
        own_lane = each.run.lane_id
        ranked = [
            (own_lane is not None and lane == own_lane, newest)
            for lane, asked, newest in found[each.run.project_id, each.eval]
            if not same_criteria or asked == wanted[each.pk]
        ]
        if ranked:
            _, chosen[each.pk] = max(ranked)
    whole = Receipt.objects.select_related("author", "revocation", "run__lane").defer("run__reused")
    loaded = whole.in_bulk(set(chosen.values()))
    return {request: loaded[receipt] for request, receipt in chosen.items()}


def _criteria_of(requests: Iterable[Request]) -> dict[str, Any]:
    """The queue's Requests come without theirs, since most rows have no use for them."""
    rows = Request.objects.filter(pk__among=[each.pk for each in requests])
    return dict(rows.values_list("pk", "criteria"))
