"""The worker's main loop."""

import logging
import time
from contextlib import closing

from django.db import InterfaceError, OperationalError, connection

from runs.host import host
from runs.scheduling.driver.journal import LeaseLost
from runs.scheduling.driver.runner import Runner
from runs.worker import sweeps
from runs.worker.burial import workspaces_folder
from runs.worker.consumer import Tasks
from runs.worker.lease import Lease
from runs.worker.policy import open_pool
from runs.worker.settings import WorkerSettings
from runs.worker.shift import Shift
from runs.worker.signals import Signals
from runs.workspaces.pool import Pool, reap_orphans

logger = logging.getLogger(__name__)
REJOIN_SECONDS = 1
DROPPED = "The worker has dropped its work, and will join anew."


class WorkerProcess:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._signals = Signals(settings.drain_seconds)
        self._tasks = Tasks()

    def run(self) -> None:
        """Work until a signal says otherwise. A lost lease, or any fault, starts a new shift."""
        host.draining = True  # So that no task is taken before the first shift.
        self._tasks.start()
        self._signals.install()  # After Huey's own handlers, which know nothing of commands.
        reap_orphans(workspaces_folder())
        with closing(open_pool(workspaces_folder(), self._settings)) as pool:
            host.pool, host.labels = pool, self._settings.labels
            while not self._signals.leaving:
                try:
                    self._work_a_shift(pool)
                    continue
                except LeaseLost:
                    logger.warning("Its lease ran out. %s", DROPPED)
                except (OperationalError, InterfaceError) as error:
                    logger.warning("The database failed: %s %s", error, DROPPED)
                except Exception:
                    logger.exception(DROPPED)
                connection.close()
                time.sleep(REJOIN_SECONDS)
            self._tasks.stop()

    def _work_a_shift(self, pool: Pool) -> None:
        lease, slots = Lease(), self._settings.slots
        with lease.held(slots, self._settings.labels):
            with closing(Runner(pool, slots, lease.worker_id, str(lease.file))) as runner:
                host.reviews, host.worker_id, host.draining = runner.reviews, lease.worker_id, False
                self._signals.wake = runner.wake
                self._tasks.stir()
                try:
                    Shift(lease, runner, self._tasks, self._signals).work()
                finally:
                    host.draining = True
            sweeps.hand_back_held_work(lease.worker_id)
