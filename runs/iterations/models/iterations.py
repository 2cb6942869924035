from enum import StrEnum
from typing import Any, Self

from django.db import models
from django.urls import reverse

from runs.database import JsonField
from runs.errors import Conflict
from runs.models import Topic
from runs.models.columns import state_field
from runs.projects.access import Rights
from runs.projects.models import Project, User
from runs.snapshots.models import Snapshot


class Status(StrEnum):
    RUNNING = "RUNNING"
    PASSED = "PASSED"
    FAILED = "FAILED"
    ERROR = "ERROR"
    CANCELLED = "CANCELLED"


class IterationQuerySet(models.QuerySet["Iteration"]):
    def running(self) -> Self:
        return self.filter(status=Status.RUNNING)

    def light(self) -> Self:
        """Without the columns that grow with the manifest, which load when they are used."""
        return self.defer("manifest", "fixtures", "scenario_ids", "variant_ids")

    def lock_running(self, iteration_id: str) -> "Iteration | None":
        """Every change to an Iteration, its Batches' end included, takes its turn here."""
        return self.running().light().select_for_update(no_key=True).filter(pk=iteration_id).first()


class Iteration(models.Model):
    id = models.CharField(primary_key=True, max_length=24)
    project = models.ForeignKey(Project, models.PROTECT, related_name="iterations", db_index=False)
    submitter = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Both are NULL if it was imported.
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, null=True, related_name="+")
    title = models.TextField(help_text="The manifest's name, else its id.")
    description = models.TextField(blank=True)

    live = models.BooleanField(default=False)
    trusted = models.BooleanField(default=False, help_text="Its commands get secrets.")
    runs_unconfined = models.BooleanField(default=False)
    reuses_since = models.DateTimeField(null=True, help_text="Set if it was forced.")
    resumes = models.ForeignKey("self", models.PROTECT, null=True, related_name="resumptions")

    status = state_field(Status, default=Status.RUNNING.value, db_index=True)
    error = models.TextField(blank=True, help_text="Why it is ERROR or CANCELLED.")
    cancelled_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True, help_text="When a worker first took it up.")
    ended_at = models.DateTimeField(null=True)

    total = models.PositiveIntegerField(help_text="Cells in the matrix.")
    done = models.PositiveIntegerField(default=0, help_text="Cells that are stored.")
    revision = models.PositiveIntegerField(default=0, help_text="It rises with each change.")
    counted = models.PositiveIntegerField(
        default=0, help_text="The first so many cells are final, and count against the budget."
    )
    spent_usd = models.FloatField(default=0, help_text="By the counted cells.")
    exhausted_reason = models.TextField(blank=True, help_text="Which budget ran out.")
    closed_for = models.TextField(
        blank=True, db_default="", help_text="Why its live cells may spend nothing more."
    )
    end_of_runs = models.PositiveIntegerField(
        null=True, help_text="Under max_runs, no live cell from this position on makes a call."
    )

    headline = models.TextField(blank=True)
    overview = JsonField(null=True, help_text="Once it has ended, its report without the rows.")
    variant_ids = JsonField()
    scenario_ids = JsonField()
    manifest = JsonField(null=True)
    fixtures = JsonField(null=True, help_text="Where the files of each live scenario are.")

    objects = IterationQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["project", "-created_at"], name="newest_iterations")]

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("iteration", args=[self.id])

    @property
    def is_open(self) -> bool:
        return self.status == Status.RUNNING

    @property
    def imported(self) -> bool:
        return self.snapshot_id is None

    @property
    def rights(self) -> Rights:
        return Rights(self.project_id, self.trusted, self.runs_unconfined)

    @property
    def can_resume(self) -> bool:
        """It is live, and has ended with cells that were skipped or broke."""
        return self.live and not self.is_open and self.cells.unjudged().exists()

    @property
    def rankings(self) -> list[Any]:
        """Best first. Nothing is ranked until it has ended."""
        return self.overview["rankings"] if self.overview else []

    def require_report(self) -> None:
        if self.is_open:
            raise Conflict(f"{self} is still running, so it has no report yet.", code="running")

    def announce(self, *changed: str) -> None:
        """Save these columns and wake those who watch. Call it last, with the row locked."""
        self.revision += 1
        self.save(update_fields=[*changed, "revision"])
        Topic.touch([Topic.of_project(self.project_id), Topic.of_iteration(self.pk)])
