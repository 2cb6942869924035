from collections.abc import Iterable
from typing import Any, Self

from django.db import models, transaction
from django.db.models import Q

from runs.database import JsonField, insert_many
from runs.models.columns import state_field
from runs.models.requests import Request, next_revision
from runs.models.topics import Topic
from runs.projects.models import Project
from runs.states import OPEN_EXECUTION, UNDER_WAY, ErrorCode, ExecutionState, Verdict


def shared_work(project_id: int, key: str) -> str:
    """The `work` of every Request that may join others with its Key."""
    return f"{project_id}:{key}"


class ExecutionQuerySet(models.QuerySet["Execution"]):
    def open(self) -> Self:
        return self.filter(state__in=OPEN_EXECUTION)

    def under_way(self) -> Self:
        return self.filter(state__in=UNDER_WAY)

    def waiting_for_people(self) -> Self:
        return self.filter(state=ExecutionState.WAITING_HUMAN)


class Execution(models.Model):
    """The work for one Key, by a worker or by people. Requests of any Run join it."""

    id = models.CharField(primary_key=True, max_length=20)
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    origin = models.ForeignKey(
        Request, models.PROTECT, related_name="+", help_text="On whose Snapshot the work is done."
    )
    work = models.CharField(max_length=90)
    state = state_field(ExecutionState, db_index=True)

    worker = models.CharField(max_length=20, blank=True)
    attempt = models.PositiveIntegerField(default=0)
    deaths = models.PositiveSmallIntegerField(default=0)
    started_at = models.DateTimeField()

    verdict = state_field(Verdict, blank=True)
    error_code = state_field(ErrorCode, blank=True)
    message = models.TextField(blank=True, help_text="Why it failed, or what it waits for.")
    # A model's words, kept here until a speculative verdict becomes a Receipt.
    fields = JsonField(default=dict)
    comment = models.TextField(blank=True)
    exit_code = models.IntegerField(null=True)
    duration_ms = models.PositiveBigIntegerField(null=True)

    objects = ExecutionQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["-started_at", "-id"], name="newest_executions")]
        constraints = [
            models.UniqueConstraint(
                fields=["work"],
                condition=Q(state__in=[state.value for state in OPEN_EXECUTION]),
                name="one_open_execution_per_work",
            )
        ]

    def __str__(self) -> str:
        return self.id

    @transaction.atomic
    def announce_wait(self, note: str) -> None:
        """Say why this attempt is idle, unless it has ended or another has taken its place."""
        if (
            Execution.objects.under_way()
            .filter(pk=self.pk, attempt=self.attempt)
            .update(message=note)
        ):
            self.requests.update(revision=next_revision())
            runs = dict(self.requests.values_list("run", "run__project"))
            Topic.touch([*map(Topic.of_run, runs), *map(Topic.of_project, runs.values())])

    def transcript(self, attempt: int | None = None) -> list[dict[str, Any]]:
        """The events of a review's last attempt, or of an earlier one."""
        events = self.events.filter(attempt=attempt or self.attempt).order_by("index")
        return list(events.values_list("body", flat=True))

    def log(self) -> str:
        texts = self.logs.filter(attempt=self.attempt).values_list("text", flat=True)
        return texts.first() or ""


class Log(models.Model):
    """What one attempt printed. Attempts have a row each, so a lost one overwrites nothing."""

    execution = models.ForeignKey(Execution, models.PROTECT, related_name="logs", db_index=False)
    attempt = models.PositiveIntegerField()
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["execution", "attempt"], name="one_log_per_attempt")
        ]

    def __str__(self) -> str:
        return f"{self.execution_id}, attempt {self.attempt}"

    @classmethod
    def store(cls, logs: Iterable[tuple[str, int, str]]) -> None:
        """Each is an Execution's id, the attempt, and all of its output so far."""
        rows = [{"execution_id": name, "attempt": n, "text": text} for name, n, text in logs]
        replace = "ON CONFLICT (execution_id, attempt) DO UPDATE SET text = excluded.text"
        insert_many(cls, rows, replace)
