from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from typing import Any, Self

import msgspec
from django.db import models
from django.db.models import Count, F, Max, Min, Q
from django.urls import reverse

from runs.database import JsonField
from runs.errors import Conflict
from runs.models import Topic
from runs.models.columns import state_field
from runs.models.holding import HeldQuerySet, HeldWork
from runs.projects.models import Project, User
from runs.snapshots.models import Snapshot


class Status(StrEnum):
    RUNNING = "RUNNING"
    PASSED = "PASSED"
    FAILED = "FAILED"
    ERROR = "ERROR"
    CANCELLED = "CANCELLED"


class Outcome(StrEnum):
    PASSED = "PASSED"
    FAILED = "FAILED"
    SKIPPED = "SKIPPED"
    BROKEN = "BROKEN"


JUDGED = (Outcome.PASSED, Outcome.FAILED)
_SCENARIO = "scenario_position"


class QuickJsonField(JsonField):
    """Several times as fast, for JSON that holds no lone surrogate."""

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else msgspec.json.decode(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()


class IterationQuerySet(models.QuerySet["Iteration"]):
    def running(self) -> Self:
        return self.filter(status=Status.RUNNING)

    def light(self) -> Self:
        """Without the columns that grow with the manifest, which load when they are used."""
        return self.defer("manifest", "scenario_ids", "variant_ids")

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

    headline = models.TextField(blank=True)
    overview = JsonField(null=True, help_text="Once it has ended, its report without the rows.")
    variant_ids = JsonField()
    scenario_ids = JsonField()
    manifest = JsonField(null=True)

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


class CellQuerySet(models.QuerySet["Cell"]):
    def light(self) -> Self:
        return self.defer("row", "findings", "transcript")

    def failing_scenarios(self) -> "models.QuerySet[Cell, int]":
        """The positions of those in which a cell failed or broke."""
        failing = self.filter(outcome__in=(Outcome.FAILED, Outcome.BROKEN))
        return failing.order_by(_SCENARIO).values_list(_SCENARIO, flat=True).distinct()

    def disputed_scenarios(self) -> "models.QuerySet[Cell, int]":
        """The positions of those in which the judged variants differ in outcome or drift."""
        scenarios = self.filter(outcome__in=JUDGED).order_by(_SCENARIO).values(_SCENARIO)
        spread = scenarios.annotate(
            least=Min("drift"), most=Max("drift"), outcomes=Count("outcome", distinct=True)
        )
        disputed = spread.filter(Q(least__lt=F("most")) | Q(outcomes__gt=1))
        positions: models.QuerySet[Cell, int] = disputed.values_list(_SCENARIO, flat=True)
        return positions


class Cell(models.Model):
    """One scenario under one variant. One that is still to be played has no row."""

    iteration = models.ForeignKey(Iteration, models.PROTECT, related_name="cells", db_index=False)
    position = models.PositiveIntegerField(help_text="In the report's rows, from 0.")
    scenario_position = models.PositiveIntegerField()
    variant_position = models.PositiveIntegerField()
    scenario_id = models.TextField()
    variant_id = models.TextField()

    outcome = state_field(Outcome)
    reason = models.TextField(blank=True, help_text="Why it was skipped, or what broke it.")
    drift = models.PositiveBigIntegerField(help_text="It is a score only if the cell was judged.")
    cost_usd = models.FloatField()
    cost_known = models.BooleanField(help_text="Otherwise the cost is a lower bound.")
    latency_ms = models.PositiveBigIntegerField()
    errors = models.PositiveBigIntegerField()
    warnings = models.PositiveBigIntegerField()

    findings = QuickJsonField()
    row = QuickJsonField(help_text="Its row of the report, but for the findings.")
    transcript = QuickJsonField(
        null=True, help_text="The blobs that hold its transcript, and how often it was swept."
    )

    objects = CellQuerySet.as_manager()

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["iteration", "position"], name="one_cell_per_position")
        ]
        indexes = [
            # The heat map's filters are answered from this alone.
            models.Index(fields=["iteration", _SCENARIO, "outcome", "drift"], name="cell_outcomes")
        ]

    def __str__(self) -> str:
        return f"{self.scenario_id} with {self.variant_id}"

    def get_absolute_url(self) -> str:
        return reverse("iteration-cell", args=[self.iteration_id, self.position])

    @property
    def is_judged(self) -> bool:
        return self.outcome in JUDGED


class BatchQuerySet(HeldQuerySet["Batch"]):
    def next_free(self) -> "Batch | None":
        """Lowest position first, so that a small Iteration does not wait for a large one."""
        return self.free().order_by("start", "pk").first()


class Batch(HeldWork):
    """Neighbouring cells that are still to be played. It is deleted as they are stored.

    An Iteration's last Batch has no cells: whoever holds it concludes the Iteration.
    """

    iteration = models.ForeignKey(Iteration, models.CASCADE, related_name="batches")
    start = models.PositiveIntegerField(db_index=True, help_text="Its first cell's position.")
    stop = models.PositiveIntegerField(help_text="The position after its last cell.")
    fixtures = JsonField(help_text="Where the files of each of its scenarios are.")

    objects = BatchQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        what = "The conclusion" if self.concludes else f"Cells {self.start} to {self.stop - 1}"
        return f"{what} of {self.iteration_id}"

    @property
    def concludes(self) -> bool:
        return self.start == self.stop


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
