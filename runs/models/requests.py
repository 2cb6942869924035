from typing import Self

import msgspec
from django.apps import apps
from django.db import models
from django.db.models.functions import Cast
from django.urls import reverse

from runs.artifacts.model import HumanProfile
from runs.clock import clock
from runs.database import JsonField
from runs.models.columns import key_field, state_field
from runs.models.covers import Subject
from runs.models.runs import Run
from runs.models.traces import trace_field
from runs.states import ErrorCode, ExecutionState, Kind, RequestStatus, Verdict

UNSCHEDULED = 1
"""The revision of a Request that the scheduler has yet to hear of."""
CRITERIA_TEXT = Cast("criteria", models.TextField())
policy_in = msgspec.json.Decoder(HumanProfile).decode
"""Of a sign-off's CRITERIA_TEXT. For thousands of rows, it is far quicker than reading them all."""


def next_revision() -> int:
    """From the database's clock, so that it goes on rising under the next leader."""
    return int(clock.seconds() * 1_000_000)


class RequestQuerySet(models.QuerySet["Request"]):
    def deferred(self) -> Self:
        return self.filter(status=RequestStatus.DEFERRED)

    def reused(self) -> Self:
        """Those with a verdict that was made for another Request."""
        return self.filter(status__in=list(Verdict)).exclude(execution__origin=models.F("pk"))

    def waiting_for_people(self, **of_execution: object) -> Self:
        """A Request stays DEFERRED for a moment after its sign-off has been submitted.

        It is no join: while its statistics say that nothing waits, PostgreSQL makes that quadratic.
        """
        own = apps.get_model("runs.Execution").objects.filter(pk=models.OuterRef("execution"))
        waiting = models.When(state=ExecutionState.WAITING_HUMAN, **of_execution, then=True)
        # Django selects a bare condition that cannot hold, such as `in []`, as the number 0.
        waits = models.Case(waiting, default=False)
        return self.deferred().filter(models.Subquery(own.values(waits=waits)))


class Request(Subject):
    """One Eval within one Run. One that was reused from the start has no row: see Run.reused."""

    id = models.CharField(primary_key=True, max_length=32)
    run = models.ForeignKey(Run, models.PROTECT, related_name="requests", db_index=False)
    position = models.PositiveIntegerField(help_text="In its Run's agenda.")
    eval = models.TextField()
    kind = state_field(Kind)
    key = key_field()
    work = models.CharField(max_length=90, help_text="Requests with the same work share it.")
    selected = models.BooleanField(help_text="Otherwise it is needed, but only a Receipt will do.")
    # NULL unless it was forced; 0 if there was no Receipt to force it past.
    forced_past = models.PositiveBigIntegerField(null=True)

    status = state_field(RequestStatus)
    execution = models.ForeignKey(
        "runs.Execution", models.PROTECT, null=True, related_name="requests"
    )
    error_code = state_field(ErrorCode, blank=True)
    reason = models.TextField(blank=True)
    revision = models.PositiveBigIntegerField(default=0, help_text="Rises with each change.")

    trace = trace_field("Of its own last attempt, if that left no Receipt.")

    mutex = JsonField()
    runs_on = models.TextField(blank=True, db_default="", help_text="A worker's label.")
    provider = models.CharField(max_length=64, blank=True)
    allowance = models.CharField(max_length=100, blank=True, help_text="Its timeout and budgets.")
    job = JsonField(null=True, help_text="A Command, or a review's brief and budget.")

    objects = RequestQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["run", "revision"], name="changed_requests"),
            models.Index(
                fields=["run"], condition=models.Q(status="DEFERRED"), name="deferred_requests"
            ),
            models.Index(
                fields=["work"], condition=models.Q(kind="human"), name="signoffs_by_work"
            ),
        ]

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("request", args=[self.id])
