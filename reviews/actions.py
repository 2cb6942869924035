"""Claiming and submitting sign-offs. Each race is settled by one conditional UPDATE."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from runs.artifacts.schemas import result_errors, with_constants
from runs.errors import Conflict, Refusal
from runs.lookups import Located
from runs.models import Execution, Notice, Request, Topic
from runs.models.receipts import Judgement, write_receipts
from runs.models.workers import News
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.states import ExecutionState, Kind, RequestStatus, Verdict

MOST_RESULT_CHARACTERS = 256_000


class InvalidFields(Refusal):
    code = "invalid_fields"

    def __init__(self, errors: dict[str, str]) -> None:
        causes = (f"{name}: {cause}" if name else cause for name, cause in errors.items())
        super().__init__("The fields do not fit the schema. " + " ".join(causes))
        self.errors = errors

    def extra(self) -> dict[str, object]:
        return {"fields": self.errors}


def schema_for(request: Request, verdict: Verdict) -> dict[str, Any] | None:
    criteria: dict[str, dict[str, Any] | None] = request.criteria
    return criteria["pass_schema" if verdict is Verdict.GREEN else "fail_schema"]


@transaction.atomic(durable=True)
def claim(actor: Actor, located: Located) -> None:
    """Claiming again is how a claimant shows activity: it puts off the lapse."""
    project = located.run.project
    actor.require_signer(project)
    execution, now = _waiting(located), timezone.now()
    lapses_at = now + timedelta(seconds=project.claim_lapse_seconds)
    free = Execution.objects.claimable(actor.user, now).filter(pk=execution.pk)
    if free.filter(claimant=actor.user).update(claim_lapses_at=lapses_at):
        return
    if not free.update(claimant=actor.user, claim_lapses_at=lapses_at):
        raise _lost(execution)
    execution.announce_claim(claimed=True)


@transaction.atomic(durable=True)
def unclaim(actor: Actor, located: Located) -> None:
    """A maintainer may release anyone's claim."""
    project = located.run.project
    actor.require_signer(project)
    execution = _waiting(located)
    held = Execution.objects.waiting_for_people().filter(pk=execution.pk)
    if not actor.has_role(project, Role.MAINTAINER):
        held = held.filter(claimant=actor.user)
    if held.update(claimant=None, claim_lapses_at=None):
        execution.announce_claim(claimed=False)
    elif execution.claimant_id:
        raise _lost(execution)


@transaction.atomic(durable=True)
def submit(
    actor: Actor, located: Located, verdict: Verdict, fields: dict[str, Any], comment: str
) -> None:
    actor.require_signer(located.run.project)
    execution = _waiting(located)
    assert located.row
    if len(repr(fields)) + len(comment) > MOST_RESULT_CHARACTERS:
        raise Refusal(f"Fields and comment may have {MOST_RESULT_CHARACTERS:,} characters in all.")
    schema = schema_for(located.row, verdict)
    fields = with_constants(schema, fields)
    if errors := result_errors(schema, fields):
        raise InvalidFields(errors)
    mine = Execution.objects.waiting_for_people().filter(pk=execution.pk, claimant=actor.user)
    if not mine.update(state=ExecutionState.JUDGED, verdict=verdict, claim_lapses_at=None):
        raise _lost(execution)
    # The Receipt names the Request that the person looked at, whichever first asked.
    write_receipts(
        [Judgement(execution.pk, located.row.pk, verdict, actor.user.pk, fields, comment)]
    )
    Notice.post(News.SIGNED, work=execution.work, execution=execution.pk, verdict=verdict)
    Topic.touch([Topic.of_project(execution.project_id)])


def _waiting(located: Located) -> Execution:
    request = located.row
    name = located.run.request_id(located.position)
    if request is None and located.run.prepared:
        raise Conflict(f"{name} already has a verdict.", code="not_waiting")
    if request and request.kind != Kind.HUMAN:
        raise Conflict(f"{name} is not a sign-off.", code="not_waiting")
    if request is None or request.status != RequestStatus.DEFERRED or not request.execution:
        state = f"It is {request.status}. {request.reason}" if request else "It is QUEUED."
        raise Conflict(f"{name} is not waiting for anyone. {state}".strip(), code="not_waiting")
    return request.execution


def _lost(execution: Execution) -> Conflict:
    execution.refresh_from_db()
    if execution.state == ExecutionState.JUDGED:
        return Conflict(f"{execution.claimant} has already submitted it.", code="not_waiting")
    if execution.state != ExecutionState.WAITING_HUMAN:
        return Conflict("This sign-off has been withdrawn.", code="not_waiting")
    if execution.claimant:
        return Conflict(f"{execution.claimant} has claimed this sign-off.", code="claimed")
    return Conflict("Claim this sign-off before you submit it.", code="not_claimed")
