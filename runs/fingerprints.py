"""Running fingerprint scripts and toolchain commands. They take no slot, so no Eval delays them."""

import json
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

from runs.agents.strict_json import storable
from runs.artifacts.commands import Command, is_toolchain, read_printed, script_title
from runs.errors import Refusal
from runs.projects.access import Rights
from runs.scheduling.driver.jobs import run_job
from runs.snapshots.models import Snapshot
from runs.workspaces.jobs import Control, Ending, Job
from runs.workspaces.pool import Pool

LOG_TAIL = 2000
CHECK_SECONDS = 0.25


class Interrupted(Exception):
    """The scripts were stopped, through no fault of theirs."""


def run_scripts(
    pool: Pool,
    rights: Rights,
    snapshot: Snapshot,
    scripts: Mapping[str, Command],
    still_wanted: Callable[[], bool] = lambda: True,
) -> dict[str, str]:
    """What each of a Scope's scripts prints. A Refusal names the first, by name, that fails."""
    controls = {name: Control() for name in sorted(scripts)}

    def run(name: str) -> Ending:
        job = Job(str(rights.project), snapshot.digest, scripts[name], (), _stdin(name), True)
        return run_job(pool, rights, job, controls[name])

    def await_ending(pending: Future[Ending]) -> Ending:
        while wait([pending], CHECK_SECONDS).not_done:
            if not still_wanted():
                raise Interrupted
        return pending.result()

    with ThreadPoolExecutor(os.cpu_count(), "fingerprint") as threads:
        pending = {name: threads.submit(run, name) for name in controls}
        try:
            return {name: _printed(name, await_ending(each)) for name, each in pending.items()}
        finally:
            for control in controls.values():
                control.stop()


def _stdin(name: str) -> bytes:
    if is_toolchain(name):
        return b""
    return json.dumps({"version": 1, "artifactId": name}, separators=(",", ":")).encode()


def _printed(name: str, ending: Ending) -> str:
    if ending.exit_code is None and ending.error_code is None:
        raise Interrupted
    if ending.exit_code != 0:
        cause = ending.message or f"It exited with {ending.exit_code}."
        cause = f"{cause}\n{ending.log[-LOG_TAIL:]}".strip()
    else:
        # Some toolchains, such as Java, give their version on stderr.
        on_stderr = is_toolchain(name) and not ending.stdout.strip()
        try:
            return read_printed(name, ending.log.encode() if on_stderr else ending.stdout)
        except Refusal as refusal:
            cause = refusal.detail
    raise Refusal(storable(f"{script_title(name)} failed. {cause}"))
