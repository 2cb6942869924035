"""Starting, forecasting, resuming, cancelling and importing Iterations."""

from dataclasses import replace
from typing import cast

from django.db import transaction
from django.utils import timezone

from runs.database import after_commit, batches, insert_many
from runs.errors import Conflict, Forbidden
from runs.iterations.cells import Spot, columns_of
from runs.iterations.forecasts import Forecast
from runs.iterations.live.casting import require_playable
from runs.iterations.live.forecast import forecast_live, forecast_replay
from runs.iterations.live.setting import Setting, setting_of
from runs.iterations.manifests.files import Place, SnapshotFiles
from runs.iterations.manifests.planning import find_manifest, read_plan
from runs.iterations.models import Batch, Cell, Iteration
from runs.iterations.playing import ending
from runs.iterations.playing.batches import divide
from runs.iterations.reports.report import Overview
from runs.iterations.reports.report_file import read_report
from runs.iterations.tasks import play_live, wake_players
from runs.models.columns import new_id
from runs.projects.access import Actor, Rights
from runs.projects.models import Project, Role
from runs.snapshots.actions import ensure_snapshot
from runs.snapshots.models import Snapshot
from runs.snapshots.store import Store

PROMPT_CELLS = 10_000
"""A larger Iteration that is cancelled takes too long to conclude while the caller waits."""
_SOLE = Place("")


def start_iteration(
    actor: Actor, project: Project, digest: str, place: Place = _SOLE, *, force: bool = False
) -> Iteration:
    """`place` is in the Snapshot `digest`. If it names no manifest, there must be only one."""
    snapshot, setting = _read(actor, project, digest, place, "start")
    return _start(actor, project, snapshot, setting, reuses_since=timezone.now() if force else None)


def forecast_iteration(
    actor: Actor, project: Project, digest: str, place: Place = _SOLE, *, force: bool = False
) -> Forecast:
    """What `start_iteration` would do. It refuses whatever that would."""
    _, setting = _read(actor, project, digest, place, "forecast")
    if not setting.manifest.is_live:
        return forecast_replay(setting.manifest)
    require_playable(setting)
    return forecast_live(setting, timezone.now() if force else None)


def resume_iteration(actor: Actor, iteration: Iteration) -> Iteration:
    """As a new one with a fresh budget, since a report that has ended never changes."""
    project = iteration.project
    actor.require(project, Role.MEMBER, "resume an Iteration")
    if not (iteration.can_resume and iteration.snapshot):
        why = "is still running" if iteration.is_open else "has no live cell left to judge"
        raise Conflict(f"{iteration} {why}, so it cannot be resumed.", code="nothing_to_resume")
    # A second click must not pay for the same cells again.
    if under_way := iteration.resumptions.running().first():
        return under_way
    # Its commands are another's, who must gain no rights from whoever resumes it.
    own, first = actor.rights_in(project), iteration.rights
    rights = Rights(project.pk, own.trusted and first.trusted, own.unconfined and first.unconfined)
    setting = replace(setting_of(iteration), rights=rights)
    lineage = {"resumes": iteration, "reuses_since": iteration.reuses_since}
    return _start(actor, project, iteration.snapshot, setting, **lineage)


def import_iteration(actor: Actor, project: Project, name: str, content: bytes) -> Iteration:
    """From a summary.json. `name` is what a refusal calls it."""
    actor.require(project, Role.MEMBER, "import an Iteration")
    report = read_report(name, content)
    rows = report["runs"]
    scenarios = _positions([row["scenario_id"] for row in rows])
    variants = _positions([row["variant_id"] for row in rows])
    iteration = _new_iteration(
        actor,
        project,
        title=report["name"] or report["id"],
        total=len(rows),
        exhausted_reason=report["budget_exhausted_reason"] or "",
        scenario_ids=list(scenarios),
        variant_ids=list(variants),
    )
    ending.end(iteration, cast(Overview, {k: v for k, v in report.items() if k != "runs"}))
    cells = (
        columns_of(
            iteration.pk,
            Spot(position, scenarios[row["scenario_id"]], variants[row["variant_id"]]),
            row,
        )
        for position, row in enumerate(rows)
    )
    with transaction.atomic(durable=True):
        iteration.save(force_insert=True)
        for some in batches(cells):
            insert_many(Cell, some)
        iteration.announce()
    return iteration


def may_cancel(actor: Actor, iteration: Iteration) -> bool:
    own = iteration.submitter_id == actor.user.pk
    return actor.has_role(iteration.project, Role.MEMBER if own else Role.MAINTAINER)


def cancel_iteration(actor: Actor, iteration: Iteration) -> None:
    """Cancelling one that has ended does nothing."""
    if not may_cancel(actor, iteration):
        raise Forbidden(f"Only its submitter or a maintainer may cancel {iteration}.")
    ending.stop(iteration.pk, f"Cancelled by {actor.user}.", actor.user)
    if iteration.total <= PROMPT_CELLS:
        ending.conclude(iteration.pk)
    else:
        wake_players()


def _read(
    actor: Actor, project: Project, digest: str, place: Place, deed: str
) -> tuple[Snapshot, Setting]:
    actor.require(project, Role.MEMBER, f"{deed} an Iteration")
    snapshot = ensure_snapshot(actor, project, digest)
    files = SnapshotFiles(Store(project.pk), snapshot.digest)
    plan = read_plan(files, place._replace(manifest=place.manifest or find_manifest(files)))
    rights = actor.rights_in(project)
    return snapshot, Setting(plan.manifest, plan.fixtures, files, snapshot.digest, rights)


def _start(
    actor: Actor, project: Project, snapshot: Snapshot, setting: Setting, **columns: object
) -> Iteration:
    manifest = setting.manifest
    iteration = _new_iteration(
        actor,
        project,
        snapshot=snapshot,
        title=manifest.name or manifest.id,
        description=manifest.description or "",
        total=manifest.total,
        scenario_ids=[each.id for each in manifest.scenarios],
        variant_ids=[each.id for each in manifest.variants],
        manifest=manifest.as_json(),
        live=manifest.is_live,
        trusted=setting.rights.trusted,
        runs_unconfined=setting.rights.unconfined,
        **columns,
    )
    if manifest.is_live:
        require_playable(setting)
        iteration.fixtures = setting.fixtures
        work = [Batch(iteration=iteration, start=0, stop=manifest.total, fixtures=[], live=True)]
    else:
        work = list(divide(iteration, setting.fixtures, setting.files))
    with transaction.atomic(durable=True):
        iteration.save(force_insert=True)
        Batch.objects.bulk_create(work)
        iteration.announce()
        # If this is lost, the sweep finds Batches that nobody holds.
        after_commit(play_live if manifest.is_live else wake_players)
    return iteration


def _new_iteration(actor: Actor, project: Project, **columns: object) -> Iteration:
    return Iteration(
        id=new_id("iteration"),
        project=project,
        submitter=actor.user,
        created_at=timezone.now(),
        **columns,
    )


def _positions(ids: list[str]) -> dict[str, int]:
    return {each: position for position, each in enumerate(dict.fromkeys(ids))}
