"""What waits for a machine, over all Projects, and why."""

from collections import defaultdict
from typing import NamedTuple

from django.db.models import Case, Count, Value, When

from runs.models import Request, Run
from runs.models.requests import UNSCHEDULED
from runs.reports.obstacles import Obstacles
from runs.states import UNDER_WAY, RequestStatus

JOINED = "Waiting for Executions that they joined."


class Wait(NamedTuple):
    label: str
    provider: str
    reason: str
    requests: int
    runs: int
    oldest: Run


def waiting() -> list[Wait]:
    """The QUEUED Requests, with the oldest Run's first."""
    runs = Run.objects.open().select_related("project").defer("reused").order_by().in_bulk()
    queued = Request.objects.filter(run__among=runs, status=RequestStatus.QUEUED)
    groups = queued.values(
        *("run", "runs_on", "provider", "mutex", "execution__state"),
        unheard=Case(When(revision=UNSCHEDULED, then=Value(UNSCHEDULED)), default=Value(0)),
    ).annotate(count=Count("pk"))

    projects: dict[int, Obstacles] = {}
    counts: defaultdict[tuple[str, str, str], dict[Run, int]] = defaultdict(dict)
    for group in groups:
        run = runs[group["run"]]
        obstacles = projects.setdefault(run.project_id, Obstacles(run))
        obstacles.run = run  # What it has looked up holds for the whole Project.
        is_joined = group["execution__state"] in UNDER_WAY
        reason = (
            JOINED if is_joined else obstacles.describe({**group, "revision": group["unheard"]})
        )
        by_run = counts[group["runs_on"], group["provider"], reason]
        by_run[run] = by_run.get(run, 0) + group["count"]
    waits = (
        Wait(*cause, sum(by_run.values()), len(by_run), min(by_run, key=lambda run: run.created_at))
        for cause, by_run in counts.items()
    )
    return sorted(waits, key=lambda wait: (wait.oldest.created_at, wait.reason))
