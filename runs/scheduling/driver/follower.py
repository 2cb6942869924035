"""A worker that does what the leader has stored for it, and posts the results."""

import time

from runs.models import Execution
from runs.scheduling.driver.jobs import load_jobs
from runs.scheduling.driver.notices import post_endings
from runs.scheduling.driver.runner import Attempt, Runner
from runs.states import ExecutionState


class Follower:
    def __init__(self, worker_id: str, runner: Runner) -> None:
        self._id, self._runner = worker_id, runner
        self._posted: set[Attempt] = set()
        """Ended attempts that the leader still shows as running."""
        self._ordered: set[Attempt] = set()
        self._looked_at = 0.0
        self._stirred = self._retiring = False

    def step(self, poll: float) -> None:
        """Unless it is stirred, it looks for orders every `poll` seconds."""
        due = self._looked_at + poll
        if ended := self._runner.collect(0 if self._stirred else due - time.monotonic()):
            post_endings(ended)
            self._runner.forget_stored()
            self._posted |= {Attempt(each.execution, each.attempt) for each in ended}
        if self._stirred or time.monotonic() >= due:
            self.take_orders()
        self._runner.stream_logs()

    def stir(self) -> None:
        """There may be new orders. For any thread."""
        self._stirred = True
        self._runner.wake()

    def retire(self) -> None:
        self._retiring = True

    def has_work(self) -> bool:
        """Until the leader has heard a result, this worker's leaving would count as a death."""
        return self._runner.busy or bool(self._posted)

    def has_strays(self) -> bool:
        """Attempts that no scheduler knows of, whose slots and mutexes would pass for free."""
        return bool(self._runner.attempts - self._ordered)

    def take_orders(self) -> None:
        self._stirred, self._looked_at = False, time.monotonic()
        mine = Execution.objects.under_way().filter(worker=self._id)
        rows = mine.values_list("pk", "attempt", "state", "origin")
        orders = {Attempt(name, number): rest for name, number, *rest in rows}
        self._ordered = set(orders)
        self._posted &= self._ordered
        for stray in self._runner.attempts - self._ordered:
            self._runner.stop(stray)
        starts = {}
        for attempt in self._ordered - self._posted:
            state, request = orders[attempt]
            if state == ExecutionState.STOPPING or self._retiring:
                self._runner.stop(attempt)
            elif attempt not in self._runner.attempts:
                starts[request] = attempt
        for request, job in load_jobs(starts).items():
            self._runner.start(starts[request], job)
