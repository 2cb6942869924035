"""What has been noticed of Gates. Only Projects that somebody subscribes to have these rows."""

from collections import defaultdict
from collections.abc import Iterable

from django.db import models

from runs.database import JsonField
from runs.models.runs import Run
from runs.projects.models import Project


class GateWatch(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    since = models.DateTimeField(help_text="Runs from before are not watched.")
    looked_at = models.DateTimeField()
    revision = models.BigIntegerField(default=-1, help_text="Of the Project's Topic, back then.")

    def __str__(self) -> str:
        return f"Watch on Project {self.project_id}"


class Sighting(models.Model):
    """A Run as subscribers last heard of it."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="sighting")
    watch = models.ForeignKey(GateWatch, models.CASCADE, related_name="sightings", db_index=False)
    created_at = models.DateTimeField(help_text="The Run's.")
    status = models.CharField(max_length=20, blank=True)
    gate = models.CharField(max_length=20, blank=True)
    revision = models.BigIntegerField(default=-1, help_text="Of the Run's Topic.")
    looks = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["watch", "created_at"], name="recent_sightings"),
            models.Index(fields=["watch", "status"], name="sightings_by_status"),
        ]

    def __str__(self) -> str:
        return f"Sighting of {self.run_id}"


class KeyNews(models.Model):
    """Keys with a new or a revoked Receipt, until the Gates that need them have been looked at.

    It commits with the change. A cursor over Receipts' ids would miss those that commit late.
    """

    watch = models.ForeignKey(GateWatch, models.CASCADE, related_name="news")
    keys = JsonField()
    runs = JsonField(help_text="Those of the Receipts, since one without a Key has nothing else.")
    overturns = models.BooleanField(help_text="A revocation or a flip is among them.")

    class Meta:
        verbose_name_plural = "key news"

    def __str__(self) -> str:
        return f"News of {len(self.keys)} Keys"

    @classmethod
    def post(cls, receipts: Iterable[tuple[int, str, str, bool]]) -> None:
        """Each is a Project's id, a Key, a Run's id, and whether it overturns a verdict."""
        grouped = defaultdict(list)
        for project, *rest in receipts:
            grouped[project].append(rest)
        for project in GateWatch.objects.filter(pk__in=grouped).values_list("pk", flat=True):
            keys, runs, overturns = zip(*grouped[project], strict=True)
            cls.objects.create(
                watch_id=project,
                keys=list(set(keys) - {""}),
                runs=list(set(runs)),
                overturns=any(overturns),
            )
