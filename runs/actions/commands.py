"""Commands that a caller waits for. They store nothing, and only a worker can run them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from huey.api import Result
from huey.exceptions import ResultTimeout

from runs.artifacts.commands import Command
from runs.errors import Refusal, Unavailable
from runs.models import Run, Worker
from runs.options import Selection
from runs.planning import Planned
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.snapshots.models import Snapshot
from runs.tasks import print_fingerprints, run_human_tool

PATIENCE_SECONDS = 30
"""On top of the commands' own timeouts."""
_SCRIPTS = "fingerprint scripts and toolchain commands"


class ToolOutcome(NamedTuple):
    exit_code: int | None
    text: str
    """Its stdout and stderr, as a log has them."""
    message: str
    """Why it has no exit code."""


def printed_for_status(
    actor: Actor, snapshot: Snapshot, planned: Planned, selection: Selection
) -> dict[str, str]:
    if not (scripts := planned.scope.scripts):
        return {}
    actor.require(snapshot.project, Role.MEMBER, f"run {_SCRIPTS}")
    _require_worker(_SCRIPTS)
    rights = actor.rights_in(snapshot.project)
    pending = print_fingerprints(rights, snapshot.pk, selection.model_dump())
    printed: dict[str, str] | str = _await(pending, scripts.values())
    if isinstance(printed, str):
        raise Refusal(printed, code="fingerprint_failed")
    return printed


def run_tool(run: Run, command: Command) -> ToolOutcome:
    """A reviewer's tool, on the Run's Snapshot. The caller has checked who asks."""
    _require_worker("tools")
    # Its code is the submitter's, so it has their rights and not the reviewer's.
    pending = run_human_tool(run.rights, run.snapshot.digest, command)
    return ToolOutcome(*_await(pending, [command]))


def _require_worker(work: str) -> None:
    if not Worker.objects.alive().exists():
        raise Unavailable(f"Only a worker can run {work}, and none is running.")


def _await(pending: Result, commands: Iterable[Command]) -> Any:
    patience = PATIENCE_SECONDS + sum(each.timeout_ms for each in commands) / 1000
    try:
        return pending.get(blocking=True, timeout=patience, backoff=1, max_delay=0.05)
    except ResultTimeout:
        raise Unavailable("No worker finished the commands in time.") from None
