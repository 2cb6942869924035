from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from runs.database import JsonField

MOST_DAYS = 36_500


class Retention(models.Model):
    """How long history is kept, and how the last prune went. There is at most one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)
    days = models.PositiveIntegerField(
        "period in days",
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_DAYS)],
        help_text="Older Runs, logs, Iterations and Convergences are deleted for good, unless a "
        "Receipt or work in progress needs them. Leave it empty to keep everything. "
        "The first prune begins an hour after a change.",
    )
    due_at = models.DateTimeField("next prune", null=True, editable=False)
    pruned_at = models.DateTimeField("last prune", null=True, editable=False)
    summary = JsonField(null=True, editable=False)

    class Meta:
        verbose_name = verbose_name_plural = "retention"
        constraints = [
            models.CheckConstraint(condition=models.Q(id=1), name="one_retention_period"),
            models.CheckConstraint(condition=~models.Q(days=0), name="a_period_lasts_a_day"),
        ]

    def __str__(self) -> str:
        return "Retention"

    @classmethod
    def current(cls) -> "Retention":
        return cls.objects.first() or cls()
