from datetime import datetime
from decimal import Decimal
from typing import Self

from django.db import models

from runs.database import JsonField
from runs.models.executions import Execution
from runs.models.runs import Run
from runs.projects.models import Project


class CallQuerySet(models.QuerySet["Call"]):
    def in_month_of(self, at: datetime) -> Self:
        start = at.replace(day=1, hour=0, minute=0, second=0, microsecond=0)
        return self.filter(created_at__gte=start)

    def counted_cost(self) -> Decimal:
        return self.aggregate(usd=models.Sum("counted_usd"))["usd"] or Decimal()


class Call(models.Model):
    """One request to a provider that may be billed, whatever became of its answer."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="calls", db_index=False)
    # Both NULL for a call that no Eval made. A prune empties those that name what it drops.
    run = models.ForeignKey(Run, models.PROTECT, null=True, related_name="calls")
    execution = models.ForeignKey(Execution, models.PROTECT, null=True, related_name="calls")
    job = models.CharField(
        max_length=24,
        blank=True,
        default="",
        db_index=True,
        help_text="The id of the Convergence or Iteration that made it.",
    )
    attempt = models.PositiveIntegerField()
    provider = models.CharField(max_length=64)
    model = models.TextField()
    input_tokens = models.PositiveBigIntegerField()
    output_tokens = models.PositiveBigIntegerField()
    cache_read_tokens = models.PositiveBigIntegerField()
    cache_write_tokens = models.PositiveBigIntegerField()
    reasoning_tokens = models.PositiveBigIntegerField()
    # NULL if the price, or what the call used, is unknown.
    cost_usd = models.DecimalField("cost in USD", max_digits=24, decimal_places=10, null=True)
    counted_usd = models.DecimalField(
        "counted in USD",
        max_digits=24,
        decimal_places=10,
        default=0,
        help_text="Against caps: its cost or, if that is unknown, an estimate of its prompt's.",
    )
    created_at = models.DateTimeField()

    objects = CallQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["project", "created_at"], name="calls_by_month")]

    def __str__(self) -> str:
        return f"Call {self.pk} to {self.provider}/{self.model}"


class TranscriptEvent(models.Model):
    """One line of a review's transcript."""

    execution = models.ForeignKey(Execution, models.PROTECT, related_name="events", db_index=False)
    attempt = models.PositiveIntegerField()
    index = models.PositiveIntegerField()
    body = JsonField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["execution", "attempt", "index"], name="one_event_per_index"
            )
        ]

    def __str__(self) -> str:
        return f"{self.execution_id}, attempt {self.attempt}, event {self.index}"
