"""How `verify --ci` ends: the job may pass on YELLOW only once a status holds the merge."""

from __future__ import annotations

from typing import TYPE_CHECKING

from artifactize.cli import exits
from artifactize.cli.client import Client, route
from artifactize.cli.output import warn
from artifactize.cli.waiting import Wait
from runs.states import RunStatus

if TYPE_CHECKING:
    from runs.forge.reports import RunsStatus

POST_SECONDS = 40
"""Enough for a post that times out, and for several that fail at once."""
_POLL_SECONDS = 20


def hand_over(client: Client, run_id: str) -> int:
    """The exit code, for a Run whose machine Evals have ended."""
    wait, path = Wait(client, None), route("runs", run_id, "commit-status")
    report: RunsStatus = wait.get(path)
    for _ in range(POST_SECONDS // _POLL_SECONDS):
        if report["status"] and not report["posted"]:
            report = wait.insist(lambda: client.poll(path, _POLL_SECONDS))
    # After the status, so that a sign-off given meanwhile is not taken for a missing post.
    gate = wait.get(route("runs", run_id, "gate"))["status"]
    is_held = report["posted"] and report["due"] == "pending"
    if gate == RunStatus.YELLOW and is_held:
        warn(f"{_told(report)} It holds the merge until the sign-offs are given.")
        return exits.OK
    if gate == RunStatus.YELLOW:
        warn(f"{_told(report)} With no pending status to hold the merge, this job fails.")
    elif report["enabled"]:
        warn(_told(report))
    return exits.of_status(gate)


def _told(report: RunsStatus) -> str:
    if not (status := report["status"]):
        return f"This Run gets no commit status. {report['objection']}"
    commit = status["commit"][:12]
    if report["posted"]:
        return f"The status of {commit} is {status['state']}, from {status['run']}."
    cause = status["error"] or "No worker has posted it yet."
    return f"The status of {commit} is not up to date. {cause}"
