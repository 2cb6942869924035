from django.db import models

from runs.models.runs import Run
from runs.projects.models import Project


class Saving(models.Model):
    """What reuse saved a Run that has ended. Adding that up for every chart would take too long."""

    # It outlives a Run that is pruned, so that no chart changes.
    run = models.OneToOneField(
        Run, models.DO_NOTHING, primary_key=True, related_name="saving", db_constraint=False
    )
    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    day = models.DateField(help_text="On which the Run started, in UTC.")
    evals = models.PositiveIntegerField()
    reused = models.PositiveIntegerField()
    duration_ms = models.PositiveBigIntegerField(help_text="What the reused work once took.")
    known_usd = models.FloatField("known USD", help_text="What the reused reviews once cost.")
    unpriced = models.BooleanField(help_text="The cost of some of them is unknown.")

    class Meta:
        indexes = [models.Index(fields=["project", "day"], name="savings_by_day")]

    def __str__(self) -> str:
        return f"Saving of {self.run_id}"
