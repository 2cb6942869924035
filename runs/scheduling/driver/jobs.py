"""Between Requests and workspaces: the Job to run, and what its ending means."""

from collections.abc import Mapping
from typing import Any

from django.db import connection

from runs.artifacts.commands import Command
from runs.models import Request
from runs.scheduling.machine.events import Result
from runs.states import Verdict
from runs.workspaces.jobs import Control, Ending, Job
from runs.workspaces.pool import Pool

JOB_COLUMNS = "command", "inputs"


def job_of(project_id: int, snapshot: str, request: Mapping[str, Any]) -> Job:
    covered = [(folder, files) for _, folder, _, files in request["inputs"].values() if files]
    return Job(str(project_id), snapshot, Command(*request["command"]), covered)


def load_job(request_id: str) -> Job:
    columns = "run__project", "run__snapshot__digest", *JOB_COLUMNS
    row = Request.objects.values(*columns).get(pk=request_id)
    return job_of(row["run__project"], row["run__snapshot__digest"], row)


def run_job(pool: Pool, job: Job, control: Control) -> Ending:
    try:
        return pool.run(job, control)
    finally:
        connection.close()  # Only a sync opens one, and an idle thread should not keep it.


def result_of(ending: Ending) -> Result:
    verdict = None
    if ending.exit_code is not None and not ending.error_code:
        verdict = Verdict.RED if ending.exit_code else Verdict.GREEN
    message = storable(ending.message)
    return Result(
        verdict, ending.error_code, message, ending.exit_code, ending.duration_ms, ending.log
    )


def storable(text: str) -> str:
    """A message may quote a file name that a command made up, which no database would take."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
