"""The attempts that run on this worker."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import Empty, Queue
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


class Attempt(NamedTuple):
    execution: str
    number: int


class Runner:
    """Commands run on threads of their own. Everything else is for one calling thread."""

    def __init__(self, pool: Pool, slots: int) -> None:
        self._toolchains = Toolchains(pool)
        self._threads = ThreadPoolExecutor(slots, "slot")
        self.reviews = Reviews(self._toolchains, slots)
        self._controls: dict[Attempt, Control] = {}
        # Not SimpleQueue, whose `get` waits forever if its timeout runs out at the wrong moment.
        self._ended: Queue[AttemptEnded] = Queue()
        self._logged: dict[Attempt, int] = {}
        self._logs_due = 0.0

    @property
    def busy(self) -> bool:
        return bool(self._controls)

    def holds(self, attempt: Attempt) -> bool:
        return attempt in self._controls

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
        if not self.holds(attempt):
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

    def collect(self, seconds: float) -> list[AttemptEnded]:
        """The attempts that have ended, after waiting this long for the first."""
        ended = []
        with suppress(Empty):
            ended.append(self._ended.get(timeout=max(seconds, 0)))
            while not self._ended.empty():
                ended.append(self._ended.get())
        for each in ended:
            del self._controls[Attempt(each.execution, each.attempt)]
        return ended

    def stream_logs(self) -> None:
        """Store new output. Call it only when every running Execution has been stored."""
        if time.monotonic() < self._logs_due:
            return
        self._logs_due = time.monotonic() + LOG_SECONDS
        sizes = {attempt: control.output_size for attempt, control in self._controls.items()}
        grown = [attempt for attempt, size in sizes.items() if size != self._logged.get(attempt, 0)]
        self._logged = sizes
        if grown:
            with transaction.atomic(durable=True):
                Log.store((*attempt, self._controls[attempt].log()) for attempt in grown)
                Topic.touch(Topic.of_log(attempt.execution) for attempt in grown)

    def _run(self, attempt: Attempt, job: CommandJob, control: Control) -> None:
        self._end(attempt, judge(self._toolchains, job, *attempt, control))

    def _end(self, attempt: Attempt, result: Result) -> None:
        self._ended.put(AttemptEnded(*attempt, result))
