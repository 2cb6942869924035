"""Commands that a caller waits for. They store nothing, and only a worker can run them."""

from typing import NamedTuple

from runs.artifacts.commands import Command
from runs.errors import Unavailable
from runs.fingerprints import scripts_by_label
from runs.models import Run, Worker
from runs.planning import Planned
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.snapshots.models import Snapshot
from runs.tasks import ask_worker, await_task, deadline_for, run_human_tool

_SCRIPTS = "fingerprint scripts and toolchain commands"


class ToolOutcome(NamedTuple):
    exit_code: int | None
    text: str
    """Its stdout and stderr, as a log has them."""
    message: str
    """Why it has no exit code."""


def printed_for_status(actor: Actor, snapshot: Snapshot, planned: Planned) -> dict[str, str]:
    if not planned.scope.scripts:
        return {}
    actor.require(snapshot.project, Role.MEMBER, f"run {_SCRIPTS}")
    _require_worker(_SCRIPTS)
    rights = actor.rights_in(snapshot.project)
    printed: dict[str, str] = {}
    for label, scripts in scripts_by_label(planned.scope).items():
        printed |= ask_worker(label, rights, snapshot.digest, scripts)
    return printed


def run_tool(run: Run, command: Command) -> ToolOutcome:
    """A reviewer's tool, on the Run's Snapshot. The caller has checked who asks."""
    _require_worker("tools")
    # Its code is the submitter's, so it has their rights and not the reviewer's.
    pending = run_human_tool(run.rights, run.snapshot.digest, command)
    return ToolOutcome(*await_task(pending, deadline_for([command])))


def _require_worker(work: str) -> None:
    if not Worker.objects.taking_work().exists():
        raise Unavailable(f"Only a worker can run {work}, and none is running.")
