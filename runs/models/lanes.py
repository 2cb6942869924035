from datetime import datetime, timedelta
from typing import Self

from django.db import models

from runs.projects.models import Project

LANE_LIFE = timedelta(days=14)


class LaneQuerySet(models.QuerySet["Lane"]):
    def open(self) -> Self:
        return self.filter(closed_at=None)

    def idle(self, at: datetime) -> Self:
        return self.open().filter(used_at__lte=at - LANE_LIFE)


class Lane(models.Model):
    """A line of work whose newer Runs replace its older ones."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="lanes")
    name = models.CharField(max_length=500)
    ci = models.BooleanField("CI", default=False, help_text="A CI token has used it.")
    used_at = models.DateTimeField(help_text="When its newest Run was submitted.")
    closed_at = models.DateTimeField(null=True)

    objects = LaneQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"],
                condition=models.Q(closed_at=None),
                name="one_open_lane_per_name",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def scheduler_name(self) -> str:
        """To the scheduler, a Run without a Lane is one of its own, under the Run's id."""
        return f"lane-{self.pk}"
