"""Runs that ended GREEN with the help of a waiver."""

from collections.abc import Iterable

from runs.models import Receipt, Request, Run
from runs.states import RunStatus


def waived(runs: Iterable[Run]) -> set[str]:
    green = {run.id: run.project_id for run in runs if run.status == RunStatus.GREEN}
    waivers = Receipt.objects.filter(project__in=set(green.values()), waiver=True)
    if not (ids := set(waivers.values_list("pk", flat=True))):
        return set()
    reusing = Run.objects.filter(pk__in=green).values_list("pk", "reused")
    settled = Request.objects.filter(run__in=green, execution__in=waivers.values("execution"))
    found = {run for run, reused in reusing if not ids.isdisjoint(reused)}
    return found | set(settled.values_list("run", flat=True))
