"""Work that a Huey task takes up, and that its worker holds for as long as its lease lasts."""

from datetime import timedelta
from typing import Self, TypeVar

from django.db import models
from django.db.models import F

from runs.models.workers import Worker
from runs.states import MAX_DEATHS

M = TypeVar("M", bound="HeldWork")
DELIVERY = timedelta(seconds=3)
"""How long a task gets to reach a worker before it is taken for lost."""


class HeldQuerySet(models.QuerySet[M]):
    """Narrow it to unfinished work first."""

    def free(self) -> Self:
        return self.filter(holder="", deaths__lt=MAX_DEATHS)

    def take(self, worker_id: str) -> bool:
        return bool(self.free().update(holder=worker_id))

    def held_by(self, worker_id: str) -> Self:
        """Store results through this, so that a worker that lost its lease stores nothing."""
        return self.filter(holder=worker_id)

    def hand_back(self, worker_id: str) -> None:
        self.held_by(worker_id).update(holder="")

    def free_from_the_dead(self) -> None:
        abandoned = self.exclude(holder="").exclude(holder__in=Worker.objects.values("pk"))
        if abandoned.exists():  # Or an idle server would write at every sweep.
            abandoned.update(holder="", deaths=F("deaths") + 1)

    def lethal(self) -> Self:
        return self.filter(holder="", deaths__gte=MAX_DEATHS)


class HeldWork(models.Model):
    holder = models.CharField(max_length=20, blank=True, help_text="A worker's id.")
    deaths = models.PositiveSmallIntegerField(default=0, help_text="Of workers that held it.")

    class Meta:
        abstract = True
