"""Runs that ended GREEN and whose Gate is not GREEN now, found at less cost than every Gate."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from runs.models import Receipt, Request, Revocation, Run
from runs.models.receipts import Stub
from runs.reports.gate import gate_of
from runs.reports.requests import requests_at
from runs.states import RunStatus, Verdict


def overturned(runs: Iterable[Run]) -> set[str]:
    """The Gate decides, but is asked only about Requests whose Receipts are in doubt."""
    green = {run.id: run for run in runs if run.status == RunStatus.GREEN}
    if not (doubted := _doubted(green.values()) if green else set()):
        return set()
    positions = defaultdict(list)
    judged = Request.objects.filter(run__in=green, execution__receipt__id__among=doubted)
    for run_id, position in judged.values_list("run", "position"):
        positions[run_id].append(position)
    whole = Run.objects.select_related("snapshot").in_bulk(green)
    for run in whole.values():
        if not doubted.isdisjoint(run.reused):
            positions[run.id] += [at for at, each in enumerate(run.reused) if each in doubted]
    return {
        run_id
        for run_id, own in positions.items()
        if gate_of(whole[run_id], requests_at(whole[run_id], own))["blocking"]
    }


def _doubted(runs: Collection[Run]) -> set[int]:
    """The Receipts that something since the oldest of these Runs may have unseated."""
    since, projects = min(run.created_at for run in runs), {run.project_id for run in runs}
    receipts = Receipt.objects.filter(project__in=projects)
    revoked = Receipt.objects.filter(
        pk__in=Revocation.objects.filter(created_at__gte=since).values("receipt")
    )
    flipped = receipts.filter(flip=True, verdict=Verdict.RED, created_at__gte=since)
    waived = receipts.filter(waiver=True)  # A RED over one of these is no flip.
    # Under one OR, PostgreSQL would read every Receipt.
    causes = revoked.union(flipped, waived, all=True)
    doubted, keys = set(), defaultdict(set)
    for pk, project, key in causes.values_list("pk", "project", "key"):
        if not key:
            doubted.add(pk)
        elif project in projects:
            keys[project].add(key)
    for project, own in keys.items():
        histories = defaultdict(list)
        for stub in sorted(receipts.filter(project=project).stubs("key", own)):
            histories[stub.key].append(stub)
        unsettled = (each for each in histories.values() if not _satisfies_any_run(each[-1]))
        doubted |= {stub.id for history in unsettled for stub in history}
    return doubted


def _satisfies_any_run(newest: Stub) -> bool:
    unconditional = newest.trusted and not newest.trace and not newest.revocation
    return unconditional and newest.verdict == Verdict.GREEN
