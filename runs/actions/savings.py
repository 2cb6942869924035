"""Adding up what reuse saved each Run. The leader does it later, so that no `verify` waits."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Min, Sum

from runs.models import Execution, Run, Saving, Topic
from runs.models.runs import SLOWEST_SUBMISSION
from runs.projects.models import Project
from runs.reports.money import spent_and_saved
from runs.reports.trends import DAYS
from runs.states import Kind

RUNS_AT_ONCE = 20


class Tally:
    """Once it has caught up, it looks only at the Runs that may have ended since."""

    def __init__(self) -> None:
        self._since: datetime | None = None

    def add_up(self, at: datetime) -> None:
        oldest_open = Run.objects.open().aggregate(at=Min("created_at"))["at"] or at
        if tally_savings(at, self._since) < RUNS_AT_ONCE:
            self._since = min(oldest_open, at - SLOWEST_SUBMISSION)


def tally_savings(at: datetime, since: datetime | None = None) -> int:
    """Returns how many Runs it has added up."""
    # Naming the Projects lets the database use its index of each one's newest Runs.
    projects, since = Project.objects.values("pk"), since or at - timedelta(days=DAYS)
    recent = Run.objects.filter(project__in=projects, created_at__gte=since)
    untallied = recent.filter(saving=None).exclude(ended_at=None).order_by()
    if savings := [_saving_of(run) for run in untallied[:RUNS_AT_ONCE]]:
        with transaction.atomic():
            Saving.objects.bulk_create(savings, ignore_conflicts=True)
            Topic.touch(Topic.of_project(each.project_id) for each in savings)
    return len(savings)


def _saving_of(run: Run) -> Saving:
    reused = (
        Execution.objects.filter(pk__in=run.requests.reused().values("execution")),
        Execution.objects.filter(receipt__id__among=set(run.reused) - {0}),
    )
    machines = (each.exclude(receipt__kind=Kind.HUMAN) for each in reused)
    _, saved = spent_and_saved(run)
    return Saving(
        run=run,
        project_id=run.project_id,
        day=run.created_at.date(),
        evals=run.eval_count,
        reused=run.reused_count,
        duration_ms=sum(each.aggregate(ms=Sum("duration_ms"))["ms"] or 0 for each in machines),
        known_usd=saved["known_usd"],
        unpriced=saved["usd"] is None,
    )
