from datetime import timedelta
from typing import Self

from django.db import models

from runs.database import JsonField
from runs.models.columns import state_field
from runs.models.lanes import Lane
from runs.projects.access import Rights
from runs.projects.models import Project, User
from runs.snapshots.models import Snapshot
from runs.states import OPEN_RUN, RunStatus

RUN_PAGES, REQUEST_PAGES = "runs", "requests"
"""Known without `reverse`, which would have a worker load every view: 15 MiB."""
SLOWEST_SUBMISSION = timedelta(hours=1)
"""A Run is dated before it is planned, and so before it is committed."""


class Agenda(models.Model):
    """What a Run must satisfy. It seldom changes, so Runs share it by digest."""

    digest = models.CharField(primary_key=True, max_length=64)
    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    evals = JsonField(help_text="The id, title and kind of each obligation.")
    gates = JsonField(help_text="What each waits for, by position. Further entries are groups.")
    unreviewed = JsonField(help_text="Needed Artifacts that have no Evals, parts or basis.")
    homes = JsonField(default=list, help_text="The folder of each obligation's target.")

    def __str__(self) -> str:
        return self.digest[:12]

    def home(self, position: int) -> str | None:
        """None in an Agenda from before tracing."""
        return self.homes[position] if self.homes else None


def place_of(request_id: str) -> tuple[str, int]:
    """Its Run's id, and its position there."""
    run_id, _, number = request_id.rpartition("-")
    return run_id, int(number) - 1


class RunQuerySet(models.QuerySet["Run"]):
    def open(self) -> Self:
        return self.filter(status__in=OPEN_RUN)

    def unprepared(self) -> Self:
        return self.open().filter(prepared=False)


class Run(models.Model):
    id = models.CharField(primary_key=True, max_length=20)
    project = models.ForeignKey(Project, models.PROTECT, related_name="runs", db_index=False)
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="runs")
    agenda = models.ForeignKey(Agenda, models.PROTECT, related_name="+")
    # NULL for a Run that replaces nothing.
    lane = models.ForeignKey(Lane, models.PROTECT, null=True, related_name="runs")
    submitter = models.ForeignKey(User, models.PROTECT, related_name="runs")
    request_key = models.CharField(max_length=128, blank=True)
    options = JsonField()
    # A repeat keeps the submitter and the trust of its original: the content is still theirs.
    repeats = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    repeated_by = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    retried = models.TextField(blank=True, help_text="The Eval whose RED it tries anew.")

    # Fixed when it starts, whatever becomes of the Project or the submitter.
    role = models.PositiveSmallIntegerField(help_text="The submitter's role.")
    trusted = models.BooleanField(default=False, help_text="A maintainer or CI submitted it.")
    runs_unconfined = models.BooleanField(help_text="Its commands may run without confinement.")
    asks_people = models.BooleanField()
    idle_grace_seconds = models.PositiveIntegerField()

    prepared = models.BooleanField(default=False, help_text="Its Keys are known.")
    preparer = models.CharField(max_length=20, blank=True, help_text="Who runs its scripts.")
    preparations = models.PositiveSmallIntegerField(default=0)

    status = state_field(RunStatus, default=RunStatus.RUNNING.value, db_index=True)
    error = models.TextField(blank=True, help_text="Why it could not be prepared.")
    cancelled_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    eval_count = models.PositiveIntegerField()
    reused_count = models.PositiveIntegerField(default=0)
    executions_started = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField()
    idle_since = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    reused = JsonField(
        default=list, help_text="For each obligation a Receipt's id, or 0 where it has a Request."
    )

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            models.Index(fields=["project", "-created_at"], name="newest_runs"),
            models.Index(
                fields=["repeats"], condition=models.Q(repeats__isnull=False), name="repeated_runs"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["project", "request_key"],
                condition=~models.Q(request_key=""),
                name="one_run_per_request_key",
            )
        ]

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return f"/{RUN_PAGES}/{self.id}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_RUN

    @property
    def rights(self) -> Rights:
        return Rights(self.project_id, self.trusted, self.runs_unconfined)

    @property
    def failure(self) -> str:
        """Why it is ERROR as a whole, if it is."""
        return f"Cancelled by {self.cancelled_by}." if self.cancelled_by_id else self.error

    def request_id(self, position: int) -> str:
        return f"{self.id}-{position + 1}"
