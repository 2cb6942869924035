"""One fingerprint script or toolchain command, and what it adds to Keys."""

import json

from runs.agents.strict_json import storable
from runs.artifacts.commands import Command, is_toolchain, read_printed, script_title
from runs.errors import Refusal
from runs.projects.access import Rights
from runs.scheduling.driver.jobs import run_job
from runs.workspaces.jobs import Control, Job
from runs.workspaces.pool import Pool

LOG_TAIL = 2000


class Interrupted(Exception):
    """The script was stopped, through no fault of its own."""


def run_script(
    pool: Pool, rights: Rights, snapshot: str, name: str, command: Command, control: Control
) -> str:
    """Raises a Refusal if it fails."""
    job = Job(str(rights.project), snapshot, command, stdin=_stdin(name), keeps_stdout=True)
    ending = run_job(pool, rights, job, control)
    if ending.exit_code is None and ending.error_code is None:
        raise Interrupted
    if ending.exit_code != 0:
        cause = ending.message or f"It exited with {ending.exit_code}."
        cause = f"{cause}\n{ending.log[-LOG_TAIL:]}".strip()
    else:
        try:
            return read_printed(name, ending.stdout)
        except Refusal as refusal:
            cause = refusal.detail
    raise Refusal(storable(f"{script_title(name)} failed. {cause}"))


def _stdin(name: str) -> bytes:
    if is_toolchain(name):
        return b""
    return json.dumps({"version": 1, "artifactId": name}, separators=(",", ":")).encode()
