"""Running a Run again, as it was or with a new try at one RED."""

from django.db import transaction

from runs.actions.runs import draft_run, opening_of, save_run
from runs.artifacts.model import family_of
from runs.errors import Conflict, Refusal
from runs.forge.eligibility import enter_repeat
from runs.lookups import Located
from runs.models import Lane, Run
from runs.options import RunOptions
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.reports.gate import receipts_now
from runs.reports.requests import requests_at
from runs.states import Kind, RunStatus, Verdict


def run_again(actor: Actor, run: Run) -> Run:
    """It reuses what holds, so only ERRORs and what was left undone execute."""
    actor.require(run.project, Role.MEMBER, "start a Run")
    return _repeat(actor, run, RunOptions(**run.options), retried="")


def may_retry(actor: Actor, located: Located) -> bool:
    try:
        _red_command(actor, located)
    except Refusal:
        return False
    return True


def retry(actor: Actor, located: Located) -> Run:
    """The whole Run is repeated, so that what the RED blocked goes on if it passes."""
    eval_id = _red_command(actor, located)
    options = RunOptions(**located.run.options)
    changes: dict[str, object] = {
        "reuse_only": [kind for kind in options.reuse_only if kind is not Kind.RUNTIME]
    }
    if options.chosen and family_of(eval_id) not in options.chosen:
        changes["selectors"] = [*options.selectors, family_of(eval_id)]
    return _repeat(actor, located.run, options.model_copy(update=changes), retried=eval_id)


def _red_command(actor: Actor, located: Located) -> str:
    run = located.run
    actor.require(run.project, Role.MEMBER, "retry a RED")
    [request] = requests_at(run, [located.position])
    [stub] = receipts_now(run, [request])
    name = request["eval"]
    if not stub or stub.revocation or stub.verdict != Verdict.RED:
        raise Conflict(f"{name} has no RED to retry now.", code="nothing_to_retry")
    if request["kind"] != Kind.RUNTIME:
        raise Conflict(
            f"{name} is not a command. A maintainer can waive its RED, or use `verify --force`.",
            code="nothing_to_retry",
        )
    return name


def _repeat(actor: Actor, original: Run, options: RunOptions, *, retried: str) -> Run:
    """Trust follows the content: who presses the button neither lends it nor takes it away."""
    project, author = original.project, Actor(original.submitter)
    # A second click leads to the same Run.
    repeats = project.runs.filter(repeats=original, retried=retried, cancelled_by=None)
    if under_way := repeats.filter(status=RunStatus.RUNNING).first():
        return under_way
    options = options.model_copy(update={"force": False, "request_key": None})
    run, planned = draft_run(actor, project, original.snapshot, options)
    run.submitter, run.repeats, run.repeated_by = author.user, original, actor.user
    run.retried, run.asks_people = retried, original.asks_people
    in_office = author.user.is_active and author.has_role(project, Role(original.role))
    run.role = original.role
    run.trusted = original.trusted and in_office
    run.runs_unconfined = project.trusted or (
        original.runs_unconfined and in_office and author.rights_in(project).unconfined
    )
    opening = opening_of(run, planned)
    with transaction.atomic(durable=True):
        if original.lane_id:
            _rejoin_lane(run, original.lane_id)
        save_run(run, opening)
        enter_repeat(run, original)
    return run


def _rejoin_lane(run: Run, lane_id: int) -> None:
    """Content that its Lane has left behind must not supersede the newer, nor trouble anyone."""
    lane = Lane.objects.open().select_for_update(no_key=True).filter(pk=lane_id).first()
    if lane and lane.runs.values_list("snapshot", flat=True).first() == run.snapshot_id:
        run.lane, lane.used_at = lane, run.created_at
        lane.save(update_fields=["used_at"])
    else:
        run.asks_people, run.options["lane"] = False, None
