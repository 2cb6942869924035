"""Running fingerprint scripts and toolchain commands. They take no slot, so no Eval delays them."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait

from runs.artifacts.commands import Command
from runs.artifacts.scope import Scope
from runs.models import Worker
from runs.projects.access import Rights
from runs.scheduling.driver.scripts import Interrupted, run_script
from runs.workspaces.jobs import Control
from runs.workspaces.pool import Pool

CHECK_SECONDS = 0.25
Scripts = Mapping[str, Command]


def scripts_by_label(scope: Scope) -> dict[str | None, Scripts]:
    """A toolchain is asked where the Evals that use it will run, if such a worker is up."""
    up = Worker.objects.taking_work().labels()
    groups: defaultdict[str | None, dict[str, Command]] = defaultdict(dict)
    for name, command in scope.scripts.items():
        groups[command.runs_on if command.runs_on in up else None][name] = command
    return dict(groups)


def run_scripts(
    pool: Pool,
    rights: Rights,
    snapshot: str,
    scripts: Scripts,
    still_wanted: Callable[[], bool] = lambda: True,
) -> dict[str, str]:
    """What each prints. A Refusal names the first, by name, that fails."""
    controls = {name: Control() for name in sorted(scripts)}

    def await_printed(pending: Future[str]) -> str:
        while wait([pending], CHECK_SECONDS).not_done:
            if not still_wanted():
                raise Interrupted
        return pending.result()

    with ThreadPoolExecutor(os.cpu_count(), "fingerprint") as threads:
        pending = {
            name: threads.submit(run_script, pool, rights, snapshot, name, scripts[name], control)
            for name, control in controls.items()
        }
        try:
            return {name: await_printed(each) for name, each in pending.items()}
        finally:
            for control in controls.values():
                control.stop()
