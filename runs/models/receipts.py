from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.db import models
from django.urls import reverse
from django.utils import timezone

from runs.database import JsonField, batches, insert_many
from runs.models.columns import key_field, state_field
from runs.models.covers import Subject
from runs.models.executions import Execution
from runs.models.requests import Request
from runs.models.runs import Run
from runs.projects.models import Project, User
from runs.states import Kind, Verdict


class Stub(NamedTuple):
    """Enough of a Receipt to reuse it and to say where it came from."""

    id: int
    key: str
    verdict: str
    execution: str
    run: str
    author: str
    flip: bool
    revocation: int | None


class ReceiptQuerySet(models.QuerySet["Receipt"]):
    def stubs(self, column: str, values: Iterable[object]) -> Iterator[Stub]:
        """Of the Receipts whose `column` is among `values`, of which there may be any number."""
        columns = "id", "key", "verdict", "execution", "run", "author__username", "flip"
        for batch in batches(values):
            rows = self.filter(**{f"{column}__in": batch}).values_list(*columns, "revocation")
            yield from map(Stub._make, rows)

    def newest(self, project_id: int, keys: Iterable[str | None]) -> dict[str, Stub]:
        stubs = self.filter(project_id=project_id).stubs("key", filter(None, keys))
        return {stub.key: stub for stub in sorted(stubs)}

    def latest_of(self, evals: Iterable[str], lane: str | None) -> dict[str, int]:
        """The id of each Eval's newest Receipt, under any Key. Those of `lane` are preferred."""
        latest: dict[str, int] = {}
        for batch in batches(evals):
            newest = self.filter(eval__in=batch).values_list("eval").annotate(models.Max("id"))
            latest.update(newest)
            if lane and newest:
                latest.update(newest.filter(run__lane__name=lane))
        return latest

    def holding(self, project_id: int, keys: Iterable[str | None]) -> dict[str, Stub]:
        """The newest Receipt of each Key, unless it was revoked. That revives no older one."""
        newest = self.newest(project_id, keys)
        return {key: stub for key, stub in newest.items() if not stub.revocation}


class Receipt(Subject):
    """The record of a GREEN or a RED. It is never changed and never deleted."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="receipts", db_index=False)
    key = key_field()
    eval = models.CharField(max_length=129)
    kind = state_field(Kind)
    verdict = state_field(Verdict)
    flip = models.BooleanField(help_text="It contradicts an earlier Receipt with its Key.")
    execution = models.OneToOneField(Execution, models.PROTECT, related_name="receipt")
    request = models.ForeignKey(Request, models.PROTECT, related_name="+", db_index=False)
    run = models.ForeignKey(Run, models.PROTECT, related_name="receipts", db_index=False)
    author = models.ForeignKey(
        User,
        models.PROTECT,
        related_name="receipts",
        db_index=False,
        help_text="Who signed, or who submitted the Run in which a machine judged.",
    )
    created_at = models.DateTimeField()
    fields = JsonField(default=dict)
    comment = models.TextField(blank=True)

    objects = ReceiptQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project", "key"], name="receipts_by_key"),
            models.Index(fields=["project", "eval"], name="receipts_by_eval"),
        ]

    def __str__(self) -> str:
        return f"{self.verdict} for {self.eval}"

    def get_absolute_url(self) -> str:
        return reverse("request", args=[self.request_id])


class Revocation(models.Model):
    receipt = models.OneToOneField(Receipt, models.PROTECT, related_name="revocation")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Revocation of Receipt {self.receipt_id}"


class Judgement(NamedTuple):
    execution: str
    request: str
    verdict: Verdict
    signer: int | None = None
    fields: Mapping[str, Any] = {}
    comment: str = ""


def write_receipts(judgements: Sequence[Judgement]) -> None:
    """The only way that a Receipt is made."""
    copied = "key", "eval", "kind", "title", "criteria", "covers", "run_id"
    for batch in batches(judgements):
        found = Request.objects.filter(pk__in=[each.request for each in batch])
        requests = {
            row["id"]: row for row in found.values("id", "run__project", "run__submitter", *copied)
        }
        earlier = Receipt.objects.filter(
            project__in={row["run__project"] for row in requests.values()},
            key__in={row["key"] for row in requests.values()} - {""},
        )
        verdicts = set(earlier.values_list("project", "key", "verdict"))
        now, rows = timezone.now(), []
        for each in batch:
            request = requests[each.request]
            project, key = request["run__project"], request["key"]
            opposite = Verdict.RED if each.verdict is Verdict.GREEN else Verdict.GREEN
            rows.append(
                {name: request[name] for name in copied}
                | {
                    "project_id": project,
                    "request_id": each.request,
                    "execution_id": each.execution,
                    "verdict": each.verdict.value,
                    "flip": bool(key) and (project, key, opposite) in verdicts,
                    "author_id": each.signer or request["run__submitter"],
                    "fields": each.fields,
                    "comment": each.comment,
                    "created_at": now,
                }
            )
            verdicts.add((project, key, each.verdict))
        insert_many(Receipt, rows)
