from typing import Self

from django.db import models

from runs.models.executions import Execution


class EvidenceQuerySet(models.QuerySet["Evidence"]):
    def of(self, execution: Execution | None) -> Self:
        """What its last attempt left."""
        if execution is None:
            return self.none()
        return self.filter(execution=execution, attempt=execution.attempt).order_by("path")


class Evidence(models.Model):
    """A file that one attempt at a command left in its output folder."""

    # A short command can end before the leader has stored its Execution.
    execution = models.ForeignKey(
        Execution, models.PROTECT, related_name="evidence", db_index=False, db_constraint=False
    )
    attempt = models.PositiveIntegerField()
    path = models.TextField(help_text="From the output folder.")
    digest = models.CharField(max_length=64, help_text="Of a Blob of the Execution's Project.")
    size = models.PositiveBigIntegerField()

    objects = EvidenceQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "evidence"
        indexes = [models.Index(fields=["execution", "attempt"], name="evidence_by_attempt")]

    def __str__(self) -> str:
        return f"{self.path} of {self.execution_id}"
