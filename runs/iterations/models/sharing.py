from datetime import datetime
from hashlib import sha256
from typing import Self

from django.db import models

from runs.iterations.models.iterations import Iteration
from runs.projects.models import Project, User


class Baseline(models.Model):
    """The Iteration that a Project compares others with."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    iteration = models.ForeignKey(Iteration, models.PROTECT, related_name="+")
    pinned_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    pinned_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Baseline {self.iteration_id}"


class ShareQuerySet(models.QuerySet["Share"]):
    def usable(self, at: datetime) -> Self:
        return self.filter(revoked_at=None, expires_at__gt=at, created_by__is_active=True)


class Share(models.Model):
    """A link that shows one report to people who have no account."""

    iteration = models.ForeignKey(Iteration, models.PROTECT, related_name="shares")
    digest = models.CharField(max_length=64, unique=True, help_text="Of the link's secret.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)

    objects = ShareQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Share link {self.pk} of {self.iteration_id}"

    @staticmethod
    def digest_of(secret: str) -> str:
        return sha256(secret.encode()).hexdigest()
