"""The attempts that run on this worker."""

import threading
import time
from collections import deque
from collections.abc import KeysView
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from django.db import transaction

from runs.agents.reviewing import Assignment
from runs.models import Log, Topic
from runs.scheduling.driver.jobs import CommandJob, ReviewJob, why_no_commands
from runs.scheduling.driver.judging import judge
from runs.scheduling.driver.reviews import Reviews
from runs.scheduling.driver.toolchains import Toolchains
from runs.scheduling.machine.events import AttemptEnded, Result
from runs.states import ErrorCode
from runs.workspaces.jobs import Control
from runs.workspaces.pool import Pool

LOG_SECONDS = 0.25
_MAY_BE_THE_OUTAGE = ErrorCode.PREPARATION_FAILED, ErrorCode.ABNORMAL_EXIT, ErrorCode.AGENT_ERROR


class Attempt(NamedTuple):
    execution: str
    number: int


class Runner:
    """Commands run on threads of their own. All but `wake` is for one calling thread.

    A command with a mutex is ended when the time of the file `lease` has passed.
    """

    def __init__(self, pool: Pool, slots: int, worker_id: str, lease: str = "") -> None:
        self._toolchains, self._lease = Toolchains(pool), lease
        self._threads = ThreadPoolExecutor(slots, "slot")
        self.reviews = Reviews(self._toolchains, slots, worker_id)
        self._controls: dict[Attempt, Control] = {}
        self._ended: deque[AttemptEnded] = deque()
        # Not a Queue or an Event, which a signal handler could not use without a deadlock.
        self._asleep = threading.Lock()
        self._unstored: list[AttemptEnded] = []
        self._cut_off: set[Attempt] = set()
        self._logged: dict[Attempt, int] = {}
        self._logs_due = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._controls)

    @property
    def attempts(self) -> KeysView[Attempt]:
        """Those that have been started, and not yet collected."""
        return self._controls.keys()

    def start(self, attempt: Attempt, job: CommandJob | ReviewJob) -> None:
        control = self._controls[attempt] = Control()
        has_commands = isinstance(job, CommandJob) or job.has_commands
        if has_commands and (cause := why_no_commands(job.rights)):
            # Now, and not at the first call of a tool, when a model has been paid.
            self._end(attempt, Result(None, ErrorCode.NOT_TRUSTED, cause))
        elif isinstance(job, CommandJob):
            self._threads.submit(self._run, attempt, job, control)
        else:
            work = Assignment(job.request, *attempt)
            self.reviews.start(job.kind, work, control, partial(self._end, attempt))

    def stop(self, attempt: Attempt) -> None:
        """One that never started here still has to be reported as ended."""
        if attempt not in self._controls:
            self._controls[attempt] = Control()
            self._end(attempt, Result())
        self._controls[attempt].stop()

    def stop_all(self) -> None:
        for control in self._controls.values():
            control.stop()

    def close(self) -> None:
        self.stop_all()
        self._threads.shutdown()
        self.reviews.close()

    def wake(self) -> None:
        """Make `collect` return now, or the next time at once."""
        with suppress(RuntimeError):
            self._asleep.release()

    def collect(self, seconds: float) -> list[AttemptEnded]:
        """The attempts that have ended, after waiting up to this long for the first."""
        wait = min(seconds, LOG_SECONDS) if self._controls else seconds
        self._asleep.acquire(timeout=0 if self._ended else max(wait, 0))
        ended = [self._close(self._ended.popleft()) for _ in range(len(self._ended))]
        self._unstored += ended
        return ended

    def forget_stored(self) -> None:
        """All that has been collected is in the database."""
        self._unstored.clear()

    def recall(self) -> None:
        """The database was away. What may not be stored is there to be collected again."""
        for each in self._unstored:
            attempt = Attempt(each.execution, each.attempt)
            self._controls[attempt] = Control()
            self._controls[attempt].stop()
            self._ended.append(each)
        self._unstored.clear()
        self._cut_off = set(self._controls)

    def stream_logs(self) -> None:
        """Store new output. Call it only when every running Execution has been stored."""
        if time.monotonic() < self._logs_due:
            return
        self._logs_due = time.monotonic() + LOG_SECONDS
        sizes = {at: each.output_size for at, each in self._controls.items() if not each.stopped}
        grown = [attempt for attempt, size in sizes.items() if size != self._logged.get(attempt, 0)]
        if grown:
            with transaction.atomic(durable=True):
                Log.store((*attempt, self._controls[attempt].log()) for attempt in grown)
                Topic.touch(Topic.of_log(attempt.execution) for attempt in grown)
        self._logged = sizes

    def _close(self, ended: AttemptEnded) -> AttemptEnded:
        attempt = Attempt(ended.execution, ended.attempt)
        del self._controls[attempt]
        if attempt in self._cut_off and ended.result.error_code in _MAY_BE_THE_OUTAGE:
            return replace(ended, result=Result())  # So it is tried again.
        return ended

    def _run(self, attempt: Attempt, work: CommandJob, control: Control) -> None:
        job = work.job._replace(lease=self._lease) if work.has_mutex else work.job
        self._end(attempt, judge(self._toolchains, work.rights, job, *attempt, control))

    def _end(self, attempt: Attempt, result: Result) -> None:
        self._ended.append(AttemptEnded(*attempt, result))
        self.wake()
