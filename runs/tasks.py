"""Huey's tasks. Each may be lost or delivered twice: the database says what is left to do."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

from django.db import transaction
from django.db.models import F
from huey.contrib.djhuey import close_db, db_task

from runs.agents.strict_json import storable
from runs.artifacts.commands import Command
from runs.errors import Refusal
from runs.fingerprints import Interrupted, run_scripts
from runs.host import host
from runs.models import Run
from runs.opening import Opening, fail_to_open
from runs.options import Selection
from runs.planning import plan_run, plan_selection
from runs.projects.access import Rights
from runs.scheduling.driver.jobs import run_job
from runs.snapshots.models import Snapshot
from runs.workspaces.jobs import Control, Job

PREPARATIONS_PER_PROJECT = 8


@db_task()  # type: ignore[untyped-decorator]
def prepare_run(run_id: str) -> None:
    """Run the scripts that a Run's Keys need, then open it."""
    unprepared = Run.objects.unprepared().filter(pk=run_id)
    worker_id = host.worker_id
    if not unprepared.filter(preparer="").update(
        preparer=worker_id, preparations=F("preparations") + 1
    ):
        return
    # Not on Huey's few threads, where one Project's slow scripts would hold up all the others.
    run = Run.objects.select_related("snapshot", "agenda").get(pk=run_id)
    _preparers(run.project_id).submit(_prepare, run, worker_id).add_done_callback(Future.result)


@cache
def _preparers(project_id: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(PREPARATIONS_PER_PROJECT, "preparer")


@close_db  # type: ignore[untyped-decorator]
def _prepare(run: Run, worker_id: str) -> None:
    unprepared = Run.objects.unprepared().filter(pk=run.pk)
    try:
        planned = plan_run(run)
        scripts = planned.scope.scripts
        printed = run_scripts(host.pool, run.rights, run.snapshot, scripts, unprepared.exists)
        opening = Opening(run, planned, printed)
        with transaction.atomic(durable=True):
            if unprepared.select_for_update(no_key=True).first():
                opening.commit()
    except Refusal as refusal:
        fail_to_open(run.pk, refusal.detail)
    except Interrupted:
        unprepared.filter(preparer=worker_id).update(preparations=F("preparations") - 1)
    finally:
        unprepared.filter(preparer=worker_id).update(preparer="")


@db_task(expires=60)  # type: ignore[untyped-decorator]
def print_fingerprints(
    rights: Rights, snapshot_id: int, selection: dict[str, Any]
) -> dict[str, str] | str:
    """For `status`: what the scripts print, or why they did not."""
    snapshot = Snapshot.objects.get(pk=snapshot_id)
    scripts = plan_selection(snapshot, Selection(**selection)).scope.scripts
    try:
        return run_scripts(host.pool, rights, snapshot, scripts)
    except Refusal as refusal:
        return refusal.detail
    except Interrupted:
        return "The worker stopped before the scripts ended. Try again."


@db_task(expires=60)  # type: ignore[untyped-decorator]
def run_human_tool(rights: Rights, snapshot: str, command: Command) -> tuple[int | None, str, str]:
    """Its exit code, its log, and why it has no exit code."""
    job = Job(str(rights.project), snapshot, command)
    ending = run_job(host.pool, rights, job, Control())
    stopped = "The worker stopped before the tool ended. Try again."
    cause = storable(ending.message or stopped) if ending.exit_code is None else ""
    return ending.exit_code, ending.log, cause
