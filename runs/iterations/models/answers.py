from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from django.db import models

from runs.iterations.models.cells import QuickJsonField
from runs.iterations.models.iterations import Iteration
from runs.projects.models import Project


class AnswerQuerySet(models.QuerySet["Answer"]):
    def reusable(
        self, project_id: int, keys: Iterable[str], since: datetime | None
    ) -> Iterator[tuple[str, str, str, Any]]:
        """The key, id, Iteration and body of each. Of those with one key, the newest is last."""
        stored = self.filter(project=project_id).order_by("created_at")
        stored = stored.filter(created_at__gte=since) if since else stored
        if keys := list(keys):
            yield from stored.filter(key__among=keys).values_list("key", "id", "iteration", "body")


class Answer(models.Model):
    """What a variant did in one live sample, or what the judge said of it. It never changes."""

    id = models.CharField(primary_key=True, max_length=32)
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    iteration = models.ForeignKey(
        Iteration,
        models.DO_NOTHING,
        related_name="+",
        db_constraint=False,
        help_text="The one that paid for it, which may have been pruned.",
    )
    key = models.CharField(
        max_length=64, blank=True, help_text="Blank if it broke, so that it is never reused."
    )
    created_at = models.DateTimeField()
    body = QuickJsonField(null=True)
    transcript = QuickJsonField(null=True)

    objects = AnswerQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["project", "key"], name="answers_by_key")]

    def __str__(self) -> str:
        return f"Answer {self.pk}"
