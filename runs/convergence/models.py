"""Convergences, the calls that they have finished, and what is remembered of their Findings."""

from enum import StrEnum
from typing import Any, Self

from django.db import models
from django.db.models import F, Q
from django.urls import reverse

from runs.convergence.rules.findings import Severity
from runs.convergence.rules.results import Fate, Outcome
from runs.database import JsonField
from runs.models import Execution, Topic
from runs.models.columns import state_field
from runs.models.holding import HeldQuerySet, HeldWork
from runs.projects.models import Project, User
from runs.states import ErrorCode, ExecutionState


class Status(StrEnum):
    QUEUED = "QUEUED"
    RUNNING = "RUNNING"
    JUDGED = "JUDGED"
    """Its survivors are the answer."""
    ERROR = "ERROR"
    """Not judged: undecided, out of budget, cancelled or broken."""


OPEN = (Status.QUEUED, Status.RUNNING)


class ConvergenceQuerySet(HeldQuerySet["Convergence"]):
    def open(self) -> Self:
        return self.filter(status__in=OPEN)

    def standalone(self) -> Self:
        """Those that a Huey task takes up. An Eval's is held through its Execution."""
        return self.filter(execution=None)

    def light(self) -> Self:
        return self.defer("items", "state", "fixed", "settings", "not_examined")


class Convergence(HeldWork):
    id = models.CharField(primary_key=True, max_length=20)
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="convergences", db_index=False
    )
    submitter = models.ForeignKey(User, models.PROTECT, related_name="+")
    settings = JsonField()
    items = JsonField(help_text="As they were given or, for an Eval, each file's path and entry.")
    item_count = models.PositiveIntegerField()

    # NULL, and the columns below it empty, unless it is an Eval's.
    execution = models.OneToOneField(
        Execution, models.PROTECT, null=True, related_name="convergence"
    )
    eval = models.TextField(blank=True)
    folder = models.TextField(blank=True, help_text="Where its paths start in the Snapshot.")
    not_examined = JsonField(default=list, help_text="The Snapshot paths of its binary files.")
    red_at = state_field(Severity, blank=True)
    criteria = models.CharField(max_length=20, blank=True, help_text="A digest of the Eval's.")
    forced = models.BooleanField(default=False, help_text="It remembers no refutation.")
    afresh = models.BooleanField(
        default=False, help_text="A maintainer forced it, so it inherits no survivor either."
    )
    reopened = models.BooleanField(
        default=False, help_text="Its Receipt was revoked over a dismissal, not for a fault."
    )

    status = state_field(Status, default=Status.QUEUED.value, db_index=True)
    outcome = state_field(Outcome, blank=True)
    error_code = state_field(ErrorCode, blank=True)
    error = models.TextField(blank=True, help_text="Why it was not judged.")
    cancelled_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    state = JsonField(default=dict, help_text="Its result, or as much of it as there is.")
    fixed = JsonField(default=list, help_text="The Eval's earlier survivors that are now gone.")
    rounds = models.PositiveIntegerField(default=0)
    survivors = models.PositiveIntegerField(default=0)
    revision = models.PositiveBigIntegerField(default=1, help_text="Rises with each change.")
    created_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    objects = ConvergenceQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [models.Index(fields=["project", "-created_at"], name="newest_convergences")]

    def __str__(self) -> str:
        return self.id

    def get_absolute_url(self) -> str:
        return reverse("convergence", args=[self.id])

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    def change(self, among: ConvergenceQuerySet, **columns: Any) -> bool:
        """Store and announce a change, if it is still `among` those. Call it in a transaction."""
        changed = among.filter(pk=self.pk).update(revision=F("revision") + 1, **columns)
        if changed:
            self.announce()
        return bool(changed)

    def lock(self) -> None:
        """Answers are numbered and Questions are posted one transaction at a time."""
        Convergence.objects.select_for_update(no_key=True).only("pk").get(pk=self.pk)

    def announce(self) -> None:
        Topic.touch([Topic.of_project(self.project_id), Topic.of_convergence(self.pk)])


class Answer(models.Model):
    """One finished conversation with a producer or an adversary, which is never held again."""

    convergence = models.ForeignKey(
        Convergence, models.PROTECT, related_name="answers", db_index=False
    )
    number = models.PositiveIntegerField(help_text="From 1, in the order in which they ended.")
    ask = models.CharField(max_length=40, help_text="Its round, seat and subject.")
    role = models.CharField(max_length=10)
    model = models.TextField()
    # NULL if it failed.
    said = JsonField(null=True, help_text="Its Findings, or its vote.")
    error_code = state_field(ErrorCode, blank=True)
    error = models.TextField(blank=True)
    files_read = JsonField(default=dict, help_text="The digest of each that it saw through tools.")
    transcript = JsonField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["convergence", "number"], name="one_answer_per_number"),
            models.UniqueConstraint(fields=["convergence", "ask"], name="one_answer_per_ask"),
        ]

    def __str__(self) -> str:
        return f"{self.convergence_id}, call {self.number}"


class QuestionQuerySet(HeldQuerySet["Question"]):
    def wanted(self) -> Self:
        """Those for which somebody waits."""
        alone = Q(convergence__execution=None)
        attempted = Q(convergence__execution__state=ExecutionState.RUNNING)
        return self.filter(alone | attempted, convergence__status__in=OPEN)


class Question(HeldWork):
    """A call that any worker may make. It is deleted as its Answer is stored."""

    convergence = models.ForeignKey(
        Convergence, models.CASCADE, related_name="questions", db_index=False
    )
    ask = models.CharField(max_length=40, help_text="As its Answer will have it.")
    model = models.TextField()
    asked = JsonField(help_text="Its item's id, and the Findings that the model is shown.")

    objects = QuestionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["convergence", "ask"], name="one_question_per_ask")
        ]

    def __str__(self) -> str:
        return f"{self.convergence_id}, {self.ask}"


class PinnedFinding(models.Model):
    """A Finding, together with the content that it points at."""

    source = models.CharField(max_length=20, db_index=True, help_text="A digest of its item.")
    subject = models.CharField(max_length=20, help_text="A digest of its words and its content.")
    severity = state_field(Severity)
    finding = JsonField()
    reason = models.TextField(blank=True, help_text="Why it is down.")

    class Meta:
        abstract = True


class Ruling(PinnedFinding):
    """What became of one Finding in one Convergence."""

    convergence = models.ForeignKey(Convergence, models.PROTECT, related_name="rulings")
    finding_id = models.CharField(max_length=20)
    fate = state_field(Fate)
    files_read = JsonField(default=dict, help_text="By those who refuted it.")

    def __str__(self) -> str:
        return f"Finding {self.finding_id} of {self.convergence_id}"


class DismissalQuerySet(models.QuerySet["Dismissal"]):
    def binding(self, convergence: Convergence) -> Self:
        return self.filter(project=convergence.project_id, eval=convergence.eval, undone_at=None)

    def locked(self, convergence: Convergence) -> Self:
        """Those that bind it, which nobody else can change before this transaction ends."""
        Project.objects.select_for_update(no_key=True).only("pk").get(pk=convergence.project_id)
        return self.binding(convergence)


class Dismissal(PinnedFinding):
    """A maintainer's word that a Finding is no problem."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+")
    eval = models.TextField(blank=True, help_text="Empty outside Evals.")
    originals = JsonField(default=list, help_text="The subjects of the Findings that it refined.")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    undone_at = models.DateTimeField(null=True)

    objects = DismissalQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Dismissal {self.pk}"

    @property
    def subjects(self) -> list[str]:
        return [self.subject, *self.originals]
