"""The worker's main loop."""

import logging
import signal
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime

from django.db import connection
from django.utils import timezone
from huey.contrib.djhuey import HUEY

from runs.actions.savings import tally_savings
from runs.host import host
from runs.models.holding import DELIVERY
from runs.models.signoffs import lapse_claims
from runs.scheduling.driver.follower import Follower
from runs.scheduling.driver.journal import LeaseLost
from runs.scheduling.driver.leader import Leader
from runs.scheduling.driver.runner import Runner
from runs.webhooks.tasks import wake_senders
from runs.worker import sweeps
from runs.worker.lease import Lease, bury_dead_workers, workspaces_folder
from runs.worker.policy import open_pool
from runs.worker.settings import WorkerSettings
from runs.worker.statuses import Posters
from runs.worker.subscribers import Lookout
from runs.workspaces.pool import Pool, reap_orphans

logger = logging.getLogger(__name__)
TASK_THREADS = 8
TASK_POLL_SECONDS = 0.1
ELECTION_SECONDS = 0.5
REJOIN_SECONDS = 1
RETIREMENT_SECONDS = 5


@dataclass
class Chore:
    sweep: Callable[[datetime], None]
    seconds: float
    due: float = 0

    def do_if_due(self) -> None:
        if time.monotonic() >= self.due:
            self.due = time.monotonic() + self.seconds
            self.sweep(timezone.now())


class WorkerProcess:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._stopping = False
        self._consumer = HUEY.create_consumer(
            workers=TASK_THREADS, initial_delay=TASK_POLL_SECONDS, max_delay=TASK_POLL_SECONDS
        )
        self._consuming = False

    def run(self) -> None:
        """Work until SIGINT or SIGTERM. A lost lease, or any fault, only starts a new shift."""
        reap_orphans(workspaces_folder())
        with closing(open_pool(workspaces_folder(), self._settings)) as pool:
            host.pool, host.labels = pool, self._settings.labels
            while not self._stopping:
                try:
                    self._work_a_shift(pool)
                except Exception:
                    logger.exception("The worker has dropped its work, and will join anew.")
                    connection.close()
                    time.sleep(REJOIN_SECONDS)
            self._consumer.stop()

    def _work_a_shift(self, pool: Pool) -> None:
        lease, slots = Lease(), self._settings.slots
        with lease.held(slots, self._settings.labels), closing(Runner(pool, slots)) as runner:
            host.reviews, host.worker_id = runner.reviews, lease.worker_id
            self._start_consuming()
            shift = Shift(lease, runner)
            while not self._stopping:
                shift.step()
            shift.retire()
            sweeps.hand_back_held_work(lease.worker_id)

    def _start_consuming(self) -> None:
        if not self._consuming:
            self._consuming = True
            self._consumer.start()
            # After Huey has installed its own handlers, which know nothing of commands.
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                signal.signal(number, self._stop)

    def _stop(self, *_: object) -> None:
        self._stopping = True


class Shift:
    """The life of one lease. A worker follows until there is no leader, and leads from then on."""

    def __init__(self, lease: Lease, runner: Runner) -> None:
        self._lease, self._runner = lease, runner
        self._role: Follower | Leader = Follower(lease.worker_id, runner)
        self._chores = [Chore(self._hold_election, ELECTION_SECONDS)]

    def step(self) -> None:
        if self._lease.lost:
            raise LeaseLost
        self._lease.active_at = time.monotonic()
        for chore in self._chores:
            chore.do_if_due()
        self._role.step()

    def retire(self) -> None:
        """Hand back what is running, so that a planned stop counts as nobody's death."""
        self._lease.give_up_slots()
        self._role.retire()
        deadline = time.monotonic() + RETIREMENT_SECONDS
        while time.monotonic() < deadline:
            self._runner.stop_all()
            self._role.step()
            if not self._role.has_work():
                return

    def _hold_election(self, _: datetime) -> None:
        bury_dead_workers(self._lease.worker_id)
        if isinstance(self._role, Follower) and self._lease.take_lead():
            self._role.take_orders()  # The last that the old leader gave.
            self._role = Leader(self._lease.worker_id, self._runner)
            self._chores += [
                Chore(lapse_claims, 0.5),
                Chore(Lookout().look, 0.25),
                Chore(Posters().post_due, 0.25),
                Chore(wake_senders, 0.5),
                Chore(sweeps.retry_preparations, DELIVERY.total_seconds()),
                Chore(sweeps.recover_held_work, DELIVERY.total_seconds()),
                Chore(sweeps.end_idle_lanes, 60),
                Chore(tally_savings, 5),
            ]
