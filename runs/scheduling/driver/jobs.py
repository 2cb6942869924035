"""Between Requests and workspaces: the Job to run, and what its ending means."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import connection

from runs.agents.strict_json import storable
from runs.artifacts.commands import Command
from runs.models import Cover, Request
from runs.scheduling.machine.events import Result
from runs.snapshots.store import Store
from runs.states import BY_MODELS, Kind, Verdict
from runs.workspaces.jobs import Control, Ending, Job
from runs.workspaces.pool import Pool

JOB_COLUMNS = "kind", "job", "covers"


class ReviewJob(NamedTuple):
    """For one model, or for a panel."""

    request: str
    kind: Kind


@dataclass(frozen=True)
class _Covered:
    """Read only if a command has changed some file, which few do."""

    covers: list[str]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for inputs in Cover.load(self.covers).values():
            yield from ((folder, files) for _, folder, _, files in inputs.values() if files)


def job_of(project_id: int, snapshot: str, request: Mapping[str, Any]) -> Job | ReviewJob:
    if request["kind"] in BY_MODELS:
        return ReviewJob(request["id"], Kind(request["kind"]))
    return Job(str(project_id), snapshot, Command(*request["job"]), _Covered(request["covers"]))


def load_job(request_id: str) -> Job | ReviewJob:
    columns = "id", "run__project", "run__snapshot__digest", *JOB_COLUMNS
    row = Request.objects.values(*columns).get(pk=request_id)
    return job_of(row["run__project"], row["run__snapshot__digest"], row)


def tool_pool_name(project_id: int) -> str:
    """Tools see a small part of a Snapshot. Sharing workspaces with commands would undo both."""
    return f"{project_id} tools"


def content_of(pool_name: str) -> Store:
    return Store(int(pool_name.split()[0]))


def run_job(pool: Pool, job: Job, control: Control) -> Ending:
    try:
        return pool.run(job, control)
    finally:
        connection.close()  # Only a sync opens one, and an idle thread should not keep it.


def result_of(ending: Ending) -> Result:
    verdict = None
    if ending.exit_code is not None and not ending.error_code:
        verdict = Verdict.RED if ending.exit_code else Verdict.GREEN
    message = storable(ending.message)  # It may quote a file name that a command made up.
    return Result(
        verdict, ending.error_code, message, ending.exit_code, ending.duration_ms, ending.log
    )
