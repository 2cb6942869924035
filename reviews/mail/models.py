from datetime import datetime
from typing import Self

from django.db import models

from runs.models import Run
from runs.projects.models import User


class LetterQuerySet(models.QuerySet["Letter"]):
    def due(self, at: datetime) -> Self:
        return self.filter(due_at__lte=at)


class Letter(models.Model):
    """One person's one message about one Run."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="letters", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    text = models.TextField(help_text="The subject, an empty line, and the body.")
    tries = models.PositiveSmallIntegerField(default=0)
    # NULL once it is sent or given up.
    due_at = models.DateTimeField(null=True, db_index=True)
    sent_at = models.DateTimeField(null=True)
    error = models.CharField(max_length=300, blank=True, help_text="Of its last try.")

    objects = LetterQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["run", "user"], name="one_letter_per_run_and_person")
        ]

    def __str__(self) -> str:
        return f"Letter about {self.run_id}"
