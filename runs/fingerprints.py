"""Running a Snapshot's fingerprint scripts. They take no slot, so no Eval holds them up."""

import json
import os
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

from runs.agents.strict_json import storable
from runs.artifacts.commands import Command, read_fingerprint
from runs.errors import Refusal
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
    snapshot: Snapshot,
    scripts: Mapping[str, Command],
    still_wanted: Callable[[], bool] = lambda: True,
) -> dict[str, str]:
    """What each Artifact's script prints. A Refusal names the first, by name, that fails."""
    controls = {artifact: Control() for artifact in sorted(scripts)}

    def run(artifact: str) -> Ending:
        stdin = json.dumps({"version": 1, "artifactId": artifact}, separators=(",", ":")).encode()
        job = Job(str(snapshot.project_id), snapshot.digest, scripts[artifact], (), stdin, True)
        return run_job(pool, job, controls[artifact])

    def await_ending(pending: Future[Ending]) -> Ending:
        while wait([pending], CHECK_SECONDS).not_done:
            if not still_wanted():
                raise Interrupted
        return pending.result()

    with ThreadPoolExecutor(os.cpu_count(), "fingerprint") as threads:
        pending = {artifact: threads.submit(run, artifact) for artifact in controls}
        try:
            return {name: _printed(name, await_ending(each)) for name, each in pending.items()}
        finally:
            for control in controls.values():
                control.stop()


def _printed(artifact: str, ending: Ending) -> str:
    if ending.exit_code is None and ending.error_code is None:
        raise Interrupted
    if ending.exit_code != 0:
        cause = ending.message or f"It exited with {ending.exit_code}."
        cause = f"{cause}\n{ending.log[-LOG_TAIL:]}".strip()
    else:
        try:
            return read_fingerprint(ending.stdout)
        except Refusal as refusal:
            cause = refusal.detail
    raise Refusal(storable(f"The fingerprint script of {artifact} failed. {cause}"))
