from datetime import datetime
from typing import Self

from django.core.validators import RegexValidator
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from runs.models import Run
from runs.projects.models import Project, User

GITHUB_API = "https://api.github.com"


class Forge(models.Model):
    """Where a Project posts commit statuses. They are on while it has one."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="forge")
    repository = models.CharField(
        max_length=140,
        validators=[
            RegexValidator(
                r"\A[A-Za-z0-9_-]+/(?!\.\.?\Z)[A-Za-z0-9._-]+(?<!\.git)\Z",
                "It is written OWNER/NAME, with no address and no .git.",
            )
        ],
    )
    api_url = models.CharField(max_length=500, default=GITHUB_API)
    encrypted = models.TextField(editable=False, help_text="The token.")
    # Branch protection goes by this name, so it outlasts a renaming of the Project.
    context = models.CharField(max_length=120, editable=False)
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    set_at = models.DateTimeField(auto_now=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.repository


class CommitStatusQuerySet(models.QuerySet["CommitStatus"]):
    def due(self, at: datetime) -> Self:
        return self.filter(Q(held_until=None) | Q(held_until__lte=at), due_at__lte=at)

    def ask(self) -> None:
        """Have each worked out anew, and posted if it has changed."""
        self.update(asked=F("asked") + 1, due_at=timezone.now())


class CommitStatus(models.Model):
    """What GitHub is known to show for a commit. What it should show is never stored."""

    forge = models.ForeignKey(Forge, models.CASCADE, related_name="statuses", db_index=False)
    commit = models.CharField(max_length=64)
    state = models.CharField(max_length=10, blank=True, help_text="Empty while it is in doubt.")
    description = models.CharField(max_length=140, blank=True)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    posted_at = models.DateTimeField(null=True)

    asked = models.PositiveBigIntegerField(default=0)
    due_at = models.DateTimeField(null=True)
    held_until = models.DateTimeField(null=True, help_text="By a poster, or by a rate limit.")
    doubted_until = models.DateTimeField(
        null=True, help_text="A post that got no answer may still land, after a later one."
    )
    failures = models.PositiveSmallIntegerField(default=0, help_text="In a row.")
    error = models.TextField(blank=True)

    objects = CommitStatusQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "commit statuses"
        constraints = [
            models.UniqueConstraint(fields=["forge", "commit"], name="one_status_per_commit")
        ]
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="due_statuses")
        ]

    def __str__(self) -> str:
        return self.commit[:12]

    @property
    def topic(self) -> str:
        """Not its Runs' own, since a change of those has the status worked out again."""
        return f"commit-status.{self.pk}"

    @property
    def next_try_at(self) -> datetime | None:
        return self.due_at and max(self.due_at, self.held_until or self.due_at)


class Candidate(models.Model):
    """A Run that named its commit while statuses were on. It has a status or an objection."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True, related_name="+")
    forge = models.ForeignKey(Forge, models.CASCADE, related_name="+")
    status = models.ForeignKey(CommitStatus, models.CASCADE, null=True, related_name="candidates")
    objection = models.TextField(blank=True)
    submitted_at = models.DateTimeField(help_text="For a repeat, that of the original.")

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(status=None) ^ Q(objection=""), name="status_or_objection"
            )
        ]

    def __str__(self) -> str:
        return self.run_id
