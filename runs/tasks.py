"""Huey's tasks. Each may be lost or delivered twice: the database says what is left to do."""

import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, Literal

from django.db import transaction
from django.db.models import F
from huey.api import Result
from huey.contrib.djhuey import HUEY, close_db, db_task
from huey.exceptions import ResultTimeout
from huey.signals import SIGNAL_ENQUEUED

from runs import bells
from runs.agents.strict_json import storable
from runs.artifacts.commands import Command
from runs.errors import Refusal, Unavailable
from runs.fingerprints import Scripts, run_scripts, scripts_by_label
from runs.host import host
from runs.models import Run
from runs.opening import Opening, fail_to_open
from runs.planning import plan_run
from runs.projects.access import Rights
from runs.scheduling.driver.jobs import run_job
from runs.scheduling.driver.scripts import Interrupted
from runs.workspaces.jobs import Control, Job

PREPARATIONS_PER_PROJECT = 8
PATIENCE_SECONDS = 30
"""On top of the commands' own timeouts."""


@HUEY.signal(SIGNAL_ENQUEUED)  # type: ignore[untyped-decorator]
def _ring_for_task(*_: object) -> None:
    if not HUEY.storage.blocking:  # PostgresHuey wakes its consumers itself.
        bells.ring(bells.TASKS)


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
        printed: dict[str, str] = {}
        where = run.rights, run.snapshot.digest
        for label, scripts in scripts_by_label(planned.scope).items():
            if label is None or label in host.labels:
                printed |= run_scripts(host.pool, *where, scripts, unprepared.exists)
            else:
                printed |= ask_worker(label, *where, scripts)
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


def ask_worker(
    label: str | None, rights: Rights, snapshot: str, scripts: Scripts
) -> dict[str, str]:
    """What scripts print on a worker with that label. Huey has one queue, so it may take tries."""
    deadline = deadline_for(scripts.values())
    while (printed := await_task(_print(label, rights, snapshot, scripts), deadline)) is False:
        pass
    if isinstance(printed, str):
        raise Refusal(printed, code="fingerprint_failed")
    return dict(printed)


def deadline_for(commands: Iterable[Command]) -> float:
    return time.monotonic() + PATIENCE_SECONDS + sum(each.timeout_ms for each in commands) / 1000


def await_task(pending: Result, deadline: float) -> Any:
    with suppress(ResultTimeout):
        if (left := deadline - time.monotonic()) > 0:
            return pending.get(blocking=True, timeout=left, backoff=1, max_delay=0.05)
    raise Unavailable("No worker finished the commands in time.")


@db_task(expires=60)  # type: ignore[untyped-decorator]
def _print(
    label: str | None, rights: Rights, snapshot: str, scripts: Scripts
) -> dict[str, str] | str | Literal[False]:
    """What the scripts print, why they failed, or False if they are for another worker."""
    if label and label not in host.labels:
        return False
    try:
        return run_scripts(host.pool, rights, snapshot, scripts)
    except Refusal as refusal:
        return refusal.detail
    except Interrupted:
        return False


@db_task(expires=60)  # type: ignore[untyped-decorator]
def run_human_tool(rights: Rights, snapshot: str, command: Command) -> tuple[int | None, str, str]:
    """Its exit code, its log, and why it has no exit code."""
    job = Job(str(rights.project), snapshot, command)
    ending = run_job(host.pool, rights, job, Control())
    stopped = "The worker stopped before the tool ended. Try again."
    cause = storable(ending.message or stopped) if ending.exit_code is None else ""
    return ending.exit_code, ending.log, cause
