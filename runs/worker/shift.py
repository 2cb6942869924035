"""The life of one lease: following or leading, riding out outages, and draining."""

import logging
import time
from collections.abc import Callable

from django.db import InterfaceError, OperationalError, connection

from runs import bells
from runs.host import host
from runs.models import Notice, Worker
from runs.scheduling.driver.follower import Follower
from runs.scheduling.driver.journal import LeaseLost
from runs.scheduling.driver.leader import Leader
from runs.scheduling.driver.runner import Runner
from runs.worker import sweeps
from runs.worker.burial import bury_killed
from runs.worker.chores import Chores
from runs.worker.consumer import Tasks
from runs.worker.lease import Lease
from runs.worker.signals import Signals

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.5
LEAVING_POLL_SECONDS = 0.05
RETIREMENT_SECONDS = 5
MOST_RELAPSES = 5
"""If the database answers and still fails this often in a row, the fault is in the work."""
CALM_SECONDS = 10


class Shift:
    """A worker follows until there is no leader, and then leads until it drains."""

    def __init__(self, lease: Lease, runner: Runner, tasks: Tasks, signals: Signals) -> None:
        self._id, self._lease, self._runner = lease.worker_id, lease, runner
        self._tasks, self._signals = tasks, signals
        self._follower = Follower(self._id, runner)
        self._role: Follower | Leader = self._follower
        self._chores = Chores()
        self._log = logging.LoggerAdapter(logger, {"worker": self._id})
        self._election_due = self._recovered_at = 0.0
        self._relapses = 0
        self._spoilt = False
        """An outage may have broken off held work, which only a new lease can take up again."""
        self._farewell: Notice | None = None

    def work(self) -> None:
        """Return once nothing is left on this worker that its leaving would harm."""
        hearers: dict[str, Callable[..., None]] = {
            bells.INBOX: self._hear_of_notices,
            bells.ROSTER: self._hear_of_workers,
            bells.TASKS: self._tasks.stir,
            bells.TOPICS: self._chores.stir,
            bells.orders_for(self._id): self._hear_of_orders,
            bells.head_start_for(self._id): self._follower.hear_of_head_start,
        }
        with bells.listening(hearers), self._chores.running():
            self._follow()
            while not (self._signals.leaving or self._spoilt):
                self._guarded(lambda: self._step(POLL_SECONDS))
            host.draining = True
            self._log.info("The worker takes no more work.")
            self._runner.reviews.drain()
            while not (self._signals.overdue or self._spoilt or self._guarded(self._drain)):
                pass
            self._retire()

    def _step(self, poll: float) -> None:
        if self._lease.lost:
            raise LeaseLost
        self._lease.active_at = time.monotonic()
        if time.monotonic() >= self._election_due:
            self._hold_election()
        self._role.step(poll)

    def _drain(self) -> bool:
        """One step, and whether it was the last."""
        is_done = self._step_toward_leaving()
        if self._role is not self._follower and Worker.objects.taking_work().exists():
            self._hand_over()
            return False
        is_holding = self._tasks.busy or self._runner.reviews.busy
        return is_done and not (is_holding or sweeps.is_preparing(self._id))

    def _retire(self) -> None:
        """Hand back what is running, so that a planned stop counts as nobody's death."""
        self._follower.retire()
        deadline = time.monotonic() + RETIREMENT_SECONDS
        while time.monotonic() < deadline:
            self._runner.stop_all()
            if self._step_toward_leaving():
                break

    def _step_toward_leaving(self) -> bool:
        """Whether it has no attempt left, and will be given none."""
        if self._farewell is None:
            self._farewell = self._lease.announce_draining()
            if isinstance(self._role, Leader):
                self._role.retire()
        was_heard = not Notice.objects.filter(pk=self._farewell.pk).exists()
        self._step(LEAVING_POLL_SECONDS)
        if self._role is self._follower:
            self._follower.take_orders()
        return was_heard and not self._role.has_work()

    def _hold_election(self) -> None:
        self._election_due = time.monotonic() + POLL_SECONDS
        leads = dict(Worker.objects.values_list("pk", "leads"))
        if self._id not in leads:
            raise LeaseLost
        others = leads.keys() - {self._id}
        others -= set(bury_killed(others))
        if self._role is not self._follower or any(leads[other] for other in others):
            return
        if self._farewell and not leads[self._id] and Worker.objects.taking_work().exists():
            return
        if self._lease.take_lead():
            self._follower.take_orders()  # The last that the old leader gave.
            if not self._follower.has_strays():
                self._role = Leader(self._id, self._runner)
                self._log.info("The worker leads.")
                self._chores.assign([*sweeps.every_workers(), *sweeps.leaders()])

    def _hand_over(self) -> None:
        assert isinstance(self._role, Leader)
        self._role.store()
        self._follow()
        self._lease.give_up_lead()

    def _follow(self) -> None:
        self._role = self._follower
        self._follower.stir()
        self._chores.assign(sweeps.every_workers())

    def _guarded(self, step: Callable[[], bool | None]) -> bool:
        try:
            return bool(step())
        except (OperationalError, InterfaceError) as error:
            is_relapse = time.monotonic() - self._recovered_at < CALM_SECONDS
            self._relapses = self._relapses + 1 if is_relapse else 0
            if self._relapses > MOST_RELAPSES:
                raise
            self._log.warning("The worker waits for the database, and keeps its work: %s", error)
        self._ride_out()
        return False

    def _ride_out(self) -> None:
        """Commands go on. A leader cannot know what it has stored, so it starts anew from that."""
        self._follow()
        self._runner.recall()
        while not self._signals.overdue:
            connection.close()
            time.sleep(POLL_SECONDS)
            self._lease.active_at = self._recovered_at = time.monotonic()
            try:
                self._spoilt = sweeps.holds_work(self._id)
            except (OperationalError, InterfaceError):
                continue
            self._log.warning("The worker has reached the database again.")
            return

    def _hear_of_notices(self) -> None:
        if isinstance(role := self._role, Leader):
            role.stir()

    def _hear_of_orders(self) -> None:
        self._follower.stir()

    def _hear_of_workers(self) -> None:
        self._election_due = 0
        self._chores.stir()
        if isinstance(role := self._role, Leader):
            role.call_roll_soon()
        self._runner.wake()
