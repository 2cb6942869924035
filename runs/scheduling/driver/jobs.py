"""Between Requests and workspaces: the Job to run, and what it is allowed."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from django.db import connection

from runs.agents.review.brief import runs_commands
from runs.artifacts.commands import Command
from runs.errors import Refusal
from runs.models import Cover, Request, Run
from runs.projects.access import Rights
from runs.projects.secrets import reveal
from runs.scheduling.driver.evidence import EVIDENCE_BYTES
from runs.snapshots.store import Store
from runs.states import BY_MODELS, ErrorCode, Kind
from runs.workspaces.jobs import Control, Ending, Job
from runs.workspaces.pool import Pool, confinement_available

JOB_COLUMNS = "kind", "eval", "job", "covers", "mutex"


class CommandJob(NamedTuple):
    """It holds no secret: those are read when it starts."""

    rights: Rights
    job: Job
    has_mutex: bool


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
        has_commands = runs_commands(request["job"]["brief"])
        return ReviewJob(rights, request["id"], Kind(request["kind"]), has_commands)
    job = Job(
        str(rights.project),
        snapshot,
        Command.from_json(request["job"]),
        _Covered(request["covers"]),
        output_bytes=EVIDENCE_BYTES,
        cache_owner=request["eval"],
    )
    return CommandJob(rights, job, bool(request["mutex"]))


def load_jobs(request_ids: Collection[str]) -> dict[str, CommandJob | ReviewJob]:
    if not request_ids:
        return {}
    rows = Request.objects.filter(id__among=request_ids).values("id", "run", *JOB_COLUMNS)
    return {row["id"]: job_of(*_ground_of(row["run"]), row) for row in rows}


@lru_cache(maxsize=256)
def _ground_of(run_id: str) -> tuple[Rights, str]:
    """A Run's rights and Snapshot, which never change."""
    run = Run.objects.select_related("snapshot").defer("reused").get(pk=run_id)
    return run.rights, run.snapshot.digest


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
    names = set(command.secrets).union(*(setup.secrets for setup in command.setups))
    try:
        if cause := why_no_commands(rights):
            return unstarted(ErrorCode.NOT_TRUSTED, cause)
        return pool.run(
            job._replace(trusted=rights.trusted, secrets=reveal(rights, names)), control
        )
    except Refusal as refusal:
        code = ErrorCode.SECRET_UNAVAILABLE if rights.trusted else ErrorCode.NOT_TRUSTED
        return unstarted(code, refusal.detail)
    finally:
        connection.close()  # Few jobs open one, and an idle thread should not keep it.


def unstarted(code: ErrorCode, cause: str) -> Ending:
    return Ending(None, code, cause, 0, "", b"")
