from enum import StrEnum
from typing import Any, Self

import msgspec
from django.db import models
from django.db.models import Count, F, Max, Min, Q
from django.urls import reverse

from runs.database import JsonField
from runs.iterations.models.iterations import Iteration
from runs.models.columns import state_field
from runs.models.holding import HeldQuerySet, HeldWork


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


class CellQuerySet(models.QuerySet["Cell"]):
    def light(self) -> Self:
        return self.defer("row", "findings", "transcript")

    def unjudged(self) -> Self:
        return self.exclude(outcome__in=JUDGED)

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

    # A prune deletes the Iteration first, and then its cells a few at a time.
    iteration = models.ForeignKey(
        Iteration, models.DO_NOTHING, related_name="cells", db_index=False, db_constraint=False
    )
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
        null=True,
        help_text="The blobs that hold its transcript, and how often it was swept. "
        "For a live cell, the Answer of each sample.",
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
        return f"Cell {self.position} of {self.iteration_id}"

    def get_absolute_url(self) -> str:
        return reverse("iteration-cell", args=[self.iteration_id, self.position])

    @property
    def is_judged(self) -> bool:
        return self.outcome in JUDGED


class BatchQuerySet(HeldQuerySet["Batch"]):
    def next_free(self) -> "Batch | None":
        """Lowest position first, so that a small Iteration does not wait for a large one."""
        return self.free().filter(live=False).order_by("start", "pk").first()


class Batch(HeldWork):
    """Neighbouring cells that are still to be played. It is deleted as they are stored.

    An Iteration's last Batch has no cells: whoever holds it concludes the Iteration.
    A live Iteration begins as one Batch, from which each worker cuts as much as it can soon play.
    """

    iteration = models.ForeignKey(Iteration, models.CASCADE, related_name="batches")
    start = models.PositiveIntegerField(db_index=True, help_text="Its first cell's position.")
    stop = models.PositiveIntegerField(help_text="The position after its last cell.")
    fixtures = JsonField(help_text="Where the files of each of its scenarios are.")
    live = models.BooleanField(default=False)

    objects = BatchQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        what = "The conclusion" if self.concludes else f"Cells {self.start} to {self.stop - 1}"
        return f"{what} of {self.iteration_id}"

    @property
    def concludes(self) -> bool:
        return self.start == self.stop
