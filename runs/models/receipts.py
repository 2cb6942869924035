from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from django.db import models
from django.urls import reverse
from django.utils import timezone

from runs.artifacts.views import is_command
from runs.database import JsonField, batches, insert_many
from runs.models.columns import key_field, state_field
from runs.models.covers import Subject
from runs.models.executions import Execution
from runs.models.gates import KeyNews
from runs.models.requests import Request
from runs.models.runs import Run
from runs.models.traces import TracedInputs, trace_field
from runs.projects.models import Project, User
from runs.states import Kind, Verdict
from runs.traces import Trace, judged_alike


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
    trusted: bool
    trace: str | None
    waiver: bool
    self_approved: bool


_STUB = [{"author": "author__username"}.get(name, name) for name in Stub._fields]


class ReceiptQuerySet(models.QuerySet["Receipt"]):
    def stubs(self, column: str, values: Iterable[object]) -> Iterator[Stub]:
        """Of the Receipts whose `column` is among `values`, of which there may be any number."""
        if wanted := list(values):  # Even a query that is never sent takes time to build.
            rows = self.filter(**{f"{column}__among": wanted}).values_list(*_STUB)
            yield from map(Stub._make, rows)

    def latest_of(self, evals: Iterable[str], lane: str | None) -> dict[str, int]:
        """The id of each Eval's newest Receipt, under any Key. Those of `lane` are preferred."""
        newest = self.filter(eval__among=evals).values_list("eval").annotate(models.Max("id"))
        latest = dict(newest)
        if lane and latest:
            latest.update(newest.filter(run__lane__name=lane))
        return latest


class Receipt(Subject):
    """The record of a GREEN or a RED. It is never changed and never deleted."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="receipts", db_index=False)
    key = key_field()
    eval = models.TextField()
    kind = state_field(Kind)
    verdict = state_field(Verdict)
    flip = models.BooleanField(help_text="It contradicts an earlier Receipt for the same inputs.")
    trusted = models.BooleanField(
        default=True, help_text="Off if commands of an untrusted Run had a part in it."
    )
    trace = trace_field("It holds only where these are unchanged.")
    waiver = models.BooleanField(
        default=False, help_text="A maintainer let a RED or an ERROR pass. The comment says why."
    )
    self_approved = models.BooleanField(
        "self-approved", default=False, help_text="Someone approved their own Run."
    )
    execution = models.OneToOneField(Execution, models.PROTECT, related_name="receipt")
    request = models.ForeignKey(Request, models.PROTECT, related_name="+")
    run = models.ForeignKey(Run, models.PROTECT, related_name="receipts")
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
            models.Index(fields=["project", "-id"], name="newest_receipts"),
            models.Index(fields=["project"], condition=models.Q(waiver=True), name="waivers"),
            models.Index(
                fields=["project", "created_at"],
                condition=models.Q(kind="human"),
                name="signed_receipts",
            ),
            models.Index(
                fields=["project", "eval"], condition=models.Q(kind="human"), name="signed_by_eval"
            ),
            models.Index(
                fields=["project", "created_at"], condition=models.Q(flip=True), name="flips"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.verdict} for {self.eval}"

    def get_absolute_url(self) -> str:
        return reverse("receipt", args=[self.pk])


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
    trace: Trace | None = None
    waiver: bool = False
    self_approved: bool = False


def runs_commands(criteria: Mapping[str, Any]) -> bool:
    """Whether the submitter's code has a part in the verdict, so that trust matters."""
    return criteria["kind"] == Kind.RUNTIME or any(
        is_command(tool)
        for views in criteria.get("tools", {}).values()
        for tool in views.get("agent_tools", {}).values()
    )


_COPIED = "key", "eval", "kind", "title", "criteria", "covers", "run_id"
_OF_RUN = "run__project", "run__submitter", "run__trusted"


def write_receipts(judgements: Sequence[Judgement]) -> None:
    """The only way that a Receipt is made."""
    for batch in batches(judgements):
        found = Request.objects.filter(pk__in=[each.request for each in batch])
        requests = {row["id"]: row for row in found.values("id", *_OF_RUN, *_COPIED)}
        projects = [requests[each.request]["run__project"] for each in batch]
        traces = TracedInputs.store(zip(projects, (each.trace for each in batch), strict=True))
        now = timezone.now()
        rows = [
            _receipt_row(each, requests[each.request]) | {"trace_id": trace, "created_at": now}
            for each, trace in zip(batch, traces, strict=True)
        ]
        _mark_flips(rows)
        insert_many(Receipt, rows)
        KeyNews.post(map(itemgetter("project_id", "key", "run_id", "flip"), rows))


def _receipt_row(judgement: Judgement, request: Mapping[str, Any]) -> dict[str, Any]:
    vouched_for = bool(judgement.signer or request["run__trusted"])
    return {name: request[name] for name in _COPIED} | {
        "project_id": request["run__project"],
        "request_id": judgement.request,
        "execution_id": judgement.execution,
        "verdict": judgement.verdict.value,
        "author_id": judgement.signer or request["run__submitter"],
        "fields": judgement.fields,
        "comment": judgement.comment,
        "trusted": vouched_for or not runs_commands(request["criteria"]),
        "waiver": judgement.waiver,
        "self_approved": judgement.self_approved,
        "flip": False,
    }


def _mark_flips(rows: list[dict[str, Any]]) -> None:
    """A waiver is no opinion on the content, so it neither is a flip nor makes one."""
    opinions = [row for row in rows if row["key"] and not row["waiver"]]
    earlier = Receipt.objects.filter(
        project__in={row["project_id"] for row in opinions},
        key__in={row["key"] for row in opinions},
        waiver=False,
    )
    traces: defaultdict[tuple[int, str, str], set[str | None]] = defaultdict(set)
    for project, key, verdict, trace in earlier.values_list("project", "key", "verdict", "trace"):
        traces[project, key, verdict].add(trace)
    for row in opinions:
        project, key, own = row["project_id"], row["key"], row["trace_id"]
        opposite = Verdict.RED if row["verdict"] == Verdict.GREEN else Verdict.GREEN
        if others := traces.get((project, key, opposite)):
            loaded = TracedInputs.load([own, *others])
            row["flip"] = any(judged_alike(loaded.get(own), loaded.get(each)) for each in others)
        traces[project, key, row["verdict"]].add(own)
