import time
from datetime import timedelta
from enum import StrEnum
from typing import Any, Self

from django.db import connection, models
from django.db.models.functions import Now

from runs import bells
from runs.database import JsonField
from runs.models.columns import state_field

LEASE = timedelta(seconds=10)


class WorkerQuerySet(models.QuerySet["Worker"]):
    # By the database's clock, so that hosts need not agree on the time.
    def alive(self) -> Self:
        return self.filter(heartbeat_at__gt=Now() - LEASE)

    def silent(self) -> Self:
        return self.filter(heartbeat_at__lte=Now() - LEASE)

    def taking_work(self) -> Self:
        return self.alive().filter(draining=False)

    def labels(self) -> set[str]:
        return {label for labels in self.values_list("labels", flat=True) for label in labels}

    def renew(self) -> bool:
        return bool(self.update(heartbeat_at=Now()))


class Worker(models.Model):
    """A worker's lease on all that it holds. Without this row, nothing that it says counts."""

    id = models.CharField(primary_key=True, max_length=20)
    host = models.CharField(max_length=255)
    pid = models.PositiveIntegerField()
    slots = models.PositiveIntegerField()
    labels = JsonField(default=list)
    leads = models.BooleanField(default=False, help_text="It runs the scheduler.")
    draining = models.BooleanField(
        db_default=False, help_text="It finishes what it has, takes nothing new, and will exit."
    )
    heartbeat_at = models.DateTimeField(db_default=Now())

    objects = WorkerQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["leads"], condition=models.Q(leads=True), name="one_leader"
            )
        ]

    def __str__(self) -> str:
        return f"{self.id} on {self.host}"


class News(StrEnum):
    RUN_OPENED = "RUN_OPENED"
    RUN_CANCELLED = "RUN_CANCELLED"
    LANE_CLOSED = "LANE_CLOSED"
    CLAIM_CHANGED = "CLAIM_CHANGED"
    SIGNED = "SIGNED"
    WAIVED = "WAIVED"
    ATTEMPT_ENDED = "ATTEMPT_ENDED"
    WORKER_DRAINING = "WORKER_DRAINING"


class NoticeQuerySet(models.QuerySet["Notice"]):
    def bulk_create(self, *args: Any, **kwargs: Any) -> list["Notice"]:
        if posted := super().bulk_create(*args, **kwargs):
            bells.ring(bells.INBOX)
        return posted


class Notice(models.Model):
    """The scheduler's inbox. A Notice commits with its cause, and is deleted with its effects."""

    news = state_field(News)
    details = JsonField()

    objects = NoticeQuerySet.as_manager()

    def __str__(self) -> str:
        return self.news

    @classmethod
    def post(cls, news: News, **details: object) -> "Notice":
        return cls.objects.bulk_create([cls(news=news, details=details)])[0]

    def await_effects(self, seconds: float = 3) -> None:
        """Let a caller read what it caused. The Notice keeps if no worker is there to act."""
        deadline = time.monotonic() + seconds
        pending = Notice.objects.filter(pk=self.pk)
        while pending.exists() and time.monotonic() < deadline and Worker.objects.alive().exists():
            if connection.vendor == "postgresql" and not connection.in_atomic_block:
                connection.close()  # Others may need it from the pool meanwhile.
            time.sleep(0.01)
