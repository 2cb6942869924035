"""People's part in a sign-off: who is on it, and what each of them answered."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, Literal, Self

from django.db import models, transaction
from django.db.models import Q
from typing_extensions import TypedDict

from runs.database import JsonField, batches
from runs.models.columns import state_field
from runs.models.executions import Execution
from runs.models.receipts import Receipt
from runs.models.requests import Request
from runs.models.topics import Topic
from runs.models.workers import News, Notice
from runs.projects.models import Project, User
from runs.states import Verdict


class CommentReport(TypedDict):
    """On a `line`, on a point of an image (`x` and `y`, as fractions), or on the whole file."""

    author: str
    path: str
    side: Literal["old", "new"]
    line: int | None
    x: float | None
    y: float | None
    blob: str | None
    text: str


class Signer(TypedDict):
    """One person's answer within a Receipt."""

    author: str
    verdict: Verdict
    self_approved: bool
    fields: dict[str, Any]
    comment: str
    comments: list[CommentReport]
    created_at: datetime


class ClaimQuerySet(models.QuerySet["Claim"]):
    def held(self, at: datetime) -> Self:
        return self.filter(lapses_at__gt=at)

    def lapsed(self, at: datetime) -> Self:
        return self.filter(lapses_at__lte=at)


class Claim(models.Model):
    """A sign-off has at most as many as it lacks approvals. They change only under its lock."""

    execution = models.ForeignKey(Execution, models.PROTECT, related_name="claims", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    since = models.DateTimeField()
    lapses_at = models.DateTimeField()

    objects = ClaimQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["execution", "user"], name="one_claim_per_person")
        ]

    def __str__(self) -> str:
        return f"Claim on {self.execution_id}"


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def pending(self) -> Self:
        """Approvals that wait for the rest of their quorum. Only their authors may read them."""
        return self.filter(receipt=None, voided_at=None)


class Submission(models.Model):
    """One person's answer for one Key. It outlives its Execution, until a Receipt takes it."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="+", db_index=False)
    work = models.CharField(max_length=90)
    request = models.ForeignKey(
        Request, models.PROTECT, related_name="+", help_text="The one that its author looked at."
    )
    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    verdict = state_field(Verdict)
    fields = JsonField(default=dict)
    comment = models.TextField(blank=True)
    comments = JsonField(default=list, help_text="Those on files, lines and points.")
    created_at = models.DateTimeField()

    # NULL until the sign-off is decided.
    receipt = models.ForeignKey(Receipt, models.PROTECT, null=True, related_name="submissions")
    self_approved = models.BooleanField(default=False, help_text="Settled with its Receipt.")
    voided_at = models.DateTimeField(
        null=True, help_text="When it was retracted, or its author was found no longer to count."
    )

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["work", "author"],
                condition=Q(receipt=None, voided_at=None),
                name="one_pending_approval_per_person",
            )
        ]

    def __str__(self) -> str:
        return f"Submission for {self.request_id}"

    def report(self) -> Signer:
        author = self.author.username
        return {
            "author": author,
            "verdict": Verdict(self.verdict),
            "self_approved": self.self_approved,
            "fields": self.fields,
            "comment": self.comment,
            "comments": [{"author": author} | each for each in self.comments],
            "created_at": self.created_at,
        }


def signers_of(receipts: Iterable[int]) -> dict[int, list[Signer]]:
    """By Receipt, in the order in which they answered. A machine's or a waiver has none."""
    signers = defaultdict(list)
    found = Submission.objects.filter(receipt__among=receipts).select_related("author")
    for submission in found.order_by("pk"):
        signers[submission.receipt_id or 0].append(submission.report())
    return dict(signers)


def claimants_of(executions: Iterable[str]) -> dict[str, list[str]]:
    """By Execution, the first to claim first."""
    names = defaultdict(list)
    claims = Claim.objects.filter(execution__among=executions).order_by("since", "pk")
    for execution, name in claims.values_list("execution", "user__username"):
        names[execution].append(name)
    return dict(names)


def lock_signoffs(executions: Collection[str]) -> dict[str, str]:
    """The state of each, which then holds until the transaction ends.

    One order for all who lock several, so that none of them can deadlock.
    """
    locking = Execution.objects.select_for_update(no_key=True).order_by("pk")
    return dict(locking.filter(id__among=executions).values_list("pk", "state"))


def announce_claims(executions: Collection[str]) -> None:
    """Tell the scheduler which of these are claimed now. Call it last, under their locks."""
    claimed, notices, topics = claimants_of(executions), [], set()
    signoffs = Execution.objects.filter(id__among=executions)
    for execution, work, project in signoffs.values_list("pk", "work", "project"):
        details = {"work": work, "execution": execution, "claimed": execution in claimed}
        notices.append(Notice(news=News.CLAIM_CHANGED, details=details))
        topics.add(Topic.of_project(project))
    joined = Request.objects.deferred().filter(execution__among=executions)
    topics.update(map(Topic.of_run, joined.values_list("run", flat=True)))
    Notice.objects.bulk_create(notices)
    Topic.touch(topics)


def lapse_claims(at: datetime) -> None:
    lapsed = Claim.objects.lapsed(at)
    for batch in batches(set(lapsed.values_list("execution", flat=True))):
        with transaction.atomic(durable=True):
            lock_signoffs(batch)
            still_lapsed = lapsed.filter(execution__in=batch)
            freed = set(still_lapsed.values_list("execution", flat=True))
            still_lapsed.delete()
            announce_claims(freed)
