"""Between Requests and workspaces: the Job to run, and what its ending means."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import connection

from runs.agents.strict_json import storable
from runs.artifacts.commands import Command
from runs.errors import Refusal
from runs.models import Cover, Request
from runs.projects.access import Rights
from runs.projects.secrets import reveal
from runs.scheduling.driver.evidence import EVIDENCE_BYTES, keep_evidence, note_left_out
from runs.scheduling.machine.events import Result
from runs.snapshots.store import Store
from runs.states import BY_MODELS, ErrorCode, Kind, Verdict
from runs.workspaces.jobs import Control, Ending, Job
from runs.workspaces.pool import Pool, confinement_available

logger = logging.getLogger(__name__)
JOB_COLUMNS = "kind", "eval", "job", "covers"


class CommandJob(NamedTuple):
    """It holds no secret: those are read when it starts."""

    rights: Rights
    job: Job


class ReviewJob(NamedTuple):
    """For one model, or for a panel."""

    rights: Rights
    request: str
    kind: Kind
    has_commands: bool


@dataclass(frozen=True)
class _Covered:
    """Read only if a command has changed some file, which few do."""

    covers: list[str]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        for inputs in Cover.load(self.covers).values():
            yield from ((folder, files) for _, folder, _, files in inputs.values() if files)


def job_of(rights: Rights, snapshot: str, request: Mapping[str, Any]) -> CommandJob | ReviewJob:
    if request["kind"] in BY_MODELS:
        has_commands = any(tool["command"] for tool in request["job"]["brief"]["tools"])
        return ReviewJob(rights, request["id"], Kind(request["kind"]), has_commands)
    job = Job(
        str(rights.project),
        snapshot,
        Command.from_json(request["job"]),
        _Covered(request["covers"]),
        output_bytes=EVIDENCE_BYTES,
        cache_owner=request["eval"],
    )
    return CommandJob(rights, job)


def load_job(request_id: str) -> CommandJob | ReviewJob:
    found = Request.objects.select_related("run__snapshot").defer("run__reused").get(pk=request_id)
    return job_of(found.run.rights, found.run.snapshot.digest, vars(found))


def tool_pool_name(project_id: int) -> str:
    """Tools see a small part of a Snapshot. Sharing workspaces with commands would undo both."""
    return f"{project_id} tools"


def content_of(pool_name: str) -> Store:
    return Store(int(pool_name.split()[0]))


def why_no_commands(rights: Rights) -> str | None:
    """Why this worker runs no command for someone with these rights, if it runs none."""
    if rights.unconfined or (availability := confinement_available()):
        return None
    return (
        f"This worker cannot confine commands, because {availability.reason}. So it runs them "
        "only for the server's owner, and for Projects that an admin marks as trusted."
    )


def run_job(pool: Pool, rights: Rights, job: Job, control: Control) -> Ending:
    """The only way to a workspace, for commands of every kind."""
    command = job.command
    names = {name for each in (command, *command.setups) for name in each.secrets}
    try:
        if cause := why_no_commands(rights):
            return _unstarted(ErrorCode.NOT_TRUSTED, cause)
        return pool.run(
            job._replace(trusted=rights.trusted, secrets=reveal(rights, names)), control
        )
    except Refusal as refusal:
        code = ErrorCode.SECRET_UNAVAILABLE if rights.trusted else ErrorCode.NOT_TRUSTED
        return _unstarted(code, refusal.detail)
    finally:
        connection.close()  # Few jobs open one, and an idle thread should not keep it.


def judge(pool: Pool, work: CommandJob, execution: str, attempt: int, control: Control) -> Result:
    """One attempt at a runtime Eval. It always has a Result: the scheduler waits for one."""
    try:
        ending = run_job(pool, *work, control)
        if ending.outputs.files:
            keep_evidence(work.rights.project, execution, attempt, ending.outputs.files)
    except Exception:
        logger.exception("%s failed in the worker.", execution)
        cause = "The worker failed to read its secrets or to store its evidence. Its log says why."
        return Result(None, ErrorCode.ABNORMAL_EXIT, cause, log=control.log())
    finally:
        connection.close()
    return _result_of(ending)


def _unstarted(code: ErrorCode, cause: str) -> Ending:
    return Ending(None, code, cause, 0, "", b"")


def _result_of(ending: Ending) -> Result:
    verdict = None
    if ending.exit_code is not None and not ending.error_code:
        verdict = Verdict.RED if ending.exit_code else Verdict.GREEN
    return Result(
        verdict,
        ending.error_code,
        storable(ending.message),  # It may quote a file name that a command made up.
        ending.exit_code,
        ending.duration_ms,
        note_left_out(ending.log, ending.outputs.left_out),
        reads=ending.reads,
    )
