"""Waiving a RED or an ERROR. A waiver is a Receipt, so it is revoked like any other."""

from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from runs.auditlog.entries import Event, record
from runs.errors import Conflict, Forbidden, Refusal
from runs.lookups import Located
from runs.models import Execution, Notice, Receipt, Request, Topic, TracedInputs
from runs.models.columns import new_id
from runs.models.receipts import Judgement, write_receipts
from runs.models.workers import News
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.reports.gate import receipts_now
from runs.reports.requests import requests_at
from runs.states import ErrorCode, ExecutionState, Kind, RequestStatus, Verdict


class _Failure(NamedTuple):
    request: str
    """One with a row, from which the waiver takes its subject."""
    trace: str | None
    own: bool
    """Whether the maintainer submitted a Run that it was for."""


def may_waive(actor: Actor, located: Located) -> bool:
    try:
        _failure_to_waive(actor, located)
    except Refusal:
        return False
    return True


def waive(actor: Actor, located: Located, reason: str) -> Receipt:
    """It holds wherever the failure would: for its Key, while its traced inputs are unchanged."""
    project_id = located.run.project_id
    with transaction.atomic(durable=True):
        Project.objects.select_for_update(no_key=True).get(pk=project_id)  # One at a time.
        failure = _failure_to_waive(actor, located)
        if not (reason := reason.strip()):
            raise Refusal("Say why it is waived.")
        execution = Execution.objects.create(
            id=new_id("exec"),
            project_id=project_id,
            origin_id=failure.request,
            work=failure.request,
            state=ExecutionState.JUDGED,
            verdict=Verdict.GREEN,
            started_at=timezone.now(),
        )
        judgement = Judgement(
            execution.pk,
            failure.request,
            Verdict.GREEN,
            actor.user.pk,
            comment=reason,
            trace=TracedInputs.load([failure.trace]).get(failure.trace),
            waiver=True,
            self_approved=failure.own,
        )
        write_receipts([judgement])
        waiver = Receipt.objects.get(execution=execution)
        grounds = {"receipt": waiver.pk, "reason": reason}
        record(Event.RECEIPT_WAIVED, actor, located.run.project, waiver.eval, **grounds)
        notice = Notice.post(News.WAIVED, receipt=waiver.pk)
        Topic.touch([Topic.of_project(project_id), Topic.of_run(located.run.pk)])
    notice.await_effects()
    return waiver


def _failure_to_waive(actor: Actor, located: Located) -> _Failure:
    run, position, row = located
    actor.require(run.project, Role.MAINTAINER, "waive a RED or an ERROR")
    actor.require_signer(run.project)
    [request] = requests_at(run, [position])
    [stub] = receipts_now(run, [request])
    name, holds = request["eval"], stub and not stub.revocation
    if stub and holds and stub.verdict == Verdict.RED:
        execution: str | None = stub.execution
        subject = row.pk if row else Receipt.objects.get(pk=stub.id).request_id
        trace = stub.trace
    elif holds or request["status"] != RequestStatus.ERROR:
        raise Conflict(f"{name} has no RED or ERROR to waive now.", code="nothing_to_waive")
    elif row is None or row.kind == Kind.HUMAN or row.error_code == ErrorCode.CANCELLED:
        # Or cancelling a Run would be a way past any check, and past any reviewer.
        raise Conflict(f"{name} was never tried. Run it again.", code="nothing_to_waive")
    else:
        execution, subject = request["execution"], row.pk
        trace = row.execution.origin.trace_id if row.execution else None
    if not request["key"]:
        raise Conflict(f"{name} has no Key for a waiver to hold for.", code="nothing_to_waive")
    joined = Request.objects.filter(execution=execution, run__submitter=actor.user)
    own = run.submitter_id == actor.user.pk or bool(execution and joined.exists())
    if own and run.project.forbid_self_approval:
        raise Forbidden(
            f"{run.project} forbids approving one's own Run. Ask another maintainer to waive it.",
            code="self_approval",
        )
    return _Failure(subject, trace, own)
