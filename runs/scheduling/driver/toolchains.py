"""Holding a worker to the toolchains that a Key names. Another worker may have printed them."""

import time
from collections import deque

from runs.artifacts.commands import Setup, script_title
from runs.errors import Refusal
from runs.projects.access import Rights
from runs.scheduling.driver.jobs import run_job, unstarted
from runs.scheduling.driver.scripts import Interrupted, run_script
from runs.states import ErrorCode
from runs.workspaces.jobs import STOPPED, Control, Ending, Job
from runs.workspaces.pool import Pool

RECHECK_SECONDS = 60
_REMEMBERED = 1000


class Toolchains:
    """For any number of threads."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._confirmed: deque[object] = deque(maxlen=_REMEMBERED)

    def confirm_and_run(self, rights: Rights, job: Job, control: Control) -> Ending:
        try:
            for setup in job.command.setups:
                occasion = rights, job.snapshot, setup.digest, time.monotonic() // RECHECK_SECONDS
                if occasion not in self._confirmed.copy():
                    self._confirm(setup, rights, job.snapshot, control)
                    self._confirmed.append(occasion)
        except Interrupted:
            return STOPPED
        except Refusal as refusal:
            return unstarted(ErrorCode.SETUP_FAILED, refusal.detail)
        return run_job(self._pool, rights, job, control)

    def _confirm(self, setup: Setup, rights: Rights, snapshot: str, control: Control) -> None:
        for name, command, keyed in setup.toolchain:
            printed = run_script(self._pool, rights, snapshot, name, command, control)
            if printed != keyed:
                raise Refusal(
                    f"{script_title(name)} prints {printed!r} on this worker, but the Key has "
                    f"{keyed!r}. It must print the same each time, on every worker that can run "
                    "this Eval."
                )
