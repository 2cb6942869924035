"""Submitting and cancelling Runs."""

import json
from collections.abc import Collection
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.utils import timezone

from runs.actions.lanes import may_use, use_lane
from runs.database import after_commit
from runs.errors import Forbidden
from runs.forge.eligibility import enter
from runs.models import Agenda, Notice, Run, Topic
from runs.models.columns import new_id
from runs.models.receipts import Stub
from runs.models.workers import News
from runs.opening import Opening
from runs.options import RunOptions
from runs.planning import Planned, plan_selection
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.reuse import homes_of
from runs.snapshots.actions import ensure_snapshot
from runs.snapshots.models import Snapshot
from runs.states import RunStatus
from runs.tasks import prepare_run
from runs.trees.tree import digest_of


class Submitted(NamedTuple):
    run: Run
    reused: Collection[Stub] = ()


def submit_run(actor: Actor, project: Project, digest: str, options: RunOptions) -> Submitted:
    actor.require(project, Role.MEMBER, "start a Run")
    keyed = project.runs.exclude(request_key="").filter(request_key=options.request_key)
    if options.request_key and (earlier := keyed.first()):
        return Submitted(earlier)

    run, planned = draft_run(actor, project, ensure_snapshot(actor, project, digest), options)
    opening = opening_of(run, planned)
    try:
        with transaction.atomic(durable=True):
            if options.lane:
                run.lane = use_lane(actor, project, options.lane, run.created_at)
            save_run(run, opening)
            enter(actor, run)
    except IntegrityError:
        if options.request_key and (earlier := keyed.first()):
            return Submitted(earlier)
        raise
    return Submitted(run, opening.reused.values() if opening else ())


def draft_run(
    actor: Actor, project: Project, snapshot: Snapshot, options: RunOptions
) -> tuple[Run, Planned]:
    planned = plan_selection(snapshot, options, protect=project.protect_criteria)
    rights = actor.rights_in(project)
    run = Run(
        id=new_id("run"),
        project=project,
        snapshot=snapshot,
        agenda=_agenda_of(project, planned),
        submitter=actor.user,
        request_key=options.request_key or "",
        options=options.model_dump(mode="json"),
        role=actor.role_in(project) or Role.MEMBER,
        trusted=rights.trusted,
        runs_unconfined=rights.unconfined,
        asks_people=actor.is_ci or options.request_review or not project.signoffs_on_request,
        idle_grace_seconds=project.signoff_idle_grace_seconds,
        eval_count=len(planned.scope.evals),
        created_at=timezone.now(),
    )
    return run, planned


def opening_of(run: Run, planned: Planned) -> Opening | None:
    """None if a worker has to run scripts before its Keys are known."""
    return None if planned.scope.scripts else Opening(run, planned, {})


def save_run(run: Run, opening: Opening | None) -> None:
    """Call it in the transaction that gives the Run its Lane."""
    if not Agenda.objects.filter(pk=run.agenda_id).exists():
        Agenda.objects.bulk_create([run.agenda], ignore_conflicts=True)
    run.save(force_insert=True)
    if opening:
        opening.commit()
    else:
        Topic.touch([Topic.of_project(run.project_id)])
        # If this is lost, the sweep finds a Run that nobody is preparing.
        after_commit(prepare_run, run.id)


def _agenda_of(project: Project, planned: Planned) -> Agenda:
    scope = planned.scope
    content = {
        "project_id": project.pk,
        "evals": [(each.id, each.title, each.kind) for each in scope.evals],
        "homes": homes_of(planned),
        "gates": scope.gates,
        "unreviewed": list(scope.unreviewed),
    }
    return Agenda(digest=digest_of(json.dumps(content).encode()), **content)


def may_cancel(actor: Actor, run: Run) -> bool:
    # Cancelling ends sign-offs for the whole Lane, which may be CI's.
    repeated = run.repeated_by_id == actor.user.pk and (not run.lane or may_use(actor, run.lane))
    own = run.submitter_id == actor.user.pk or repeated
    return actor.has_role(run.project, Role.MEMBER if own else Role.MAINTAINER)


def cancel_run(actor: Actor, run: Run) -> None:
    """Cancelling a Run that has ended does nothing."""
    if not may_cancel(actor, run):
        raise Forbidden(f"Only its submitter or a maintainer may cancel {run}.")
    cancellable = Run.objects.open().filter(pk=run.pk, cancelled_by=None)
    with transaction.atomic(durable=True):
        if not cancellable.update(cancelled_by=actor.user):
            return
        Run.objects.unprepared().filter(pk=run.pk).update(
            status=RunStatus.ERROR, ended_at=timezone.now()
        )
        notice = Notice.post(News.RUN_CANCELLED, run=run.pk)
        Topic.touch([Topic.of_project(run.project_id), Topic.of_run(run.pk)])
    notice.await_effects()
