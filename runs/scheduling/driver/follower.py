"""A worker that does what the leader has stored for it, and posts the results."""

import time
from collections import deque
from collections.abc import Mapping

from runs import bells
from runs.models import Execution
from runs.scheduling.driver.jobs import load_jobs
from runs.scheduling.driver.notices import post_endings
from runs.scheduling.driver.runner import Attempt, Runner
from runs.scheduling.machine.decisions import ExecutionUpdate
from runs.states import ExecutionState

HEAD_START_SECONDS = 2
"""If the leader has not stored an order by then, the command that began on its word is stopped."""


def head_start(order: ExecutionUpdate) -> str:
    """The bell that lets a follower start a command while the leader is storing the order."""
    return f"{bells.head_start_for(order.worker)}:{order.execution}:{order.attempt}:{order.request}"


class Follower:
    def __init__(self, worker_id: str, runner: Runner) -> None:
        self._id, self._runner = worker_id, runner
        self._posted: set[Attempt] = set()
        """Ended attempts that the leader still shows as running."""
        self._ordered: set[Attempt] = set()
        self._heard: deque[tuple[str, float]] = deque()
        self._ahead: dict[Attempt, float] = {}
        """Begun on a head start, and not yet seen among the orders. Each has its deadline."""
        self._looked_at = 0.0
        self._stirred = self._retiring = False

    def step(self, poll: float) -> None:
        """Unless it is stirred, it looks for orders every `poll` seconds."""
        due = self._looked_at + poll
        if ended := self._runner.collect(0 if self._stirred else due - time.monotonic()):
            post_endings(ended)
            self._runner.forget_stored()
            self._posted |= {Attempt(each.execution, each.attempt) for each in ended}
        self._start_ahead()
        if self._stirred or time.monotonic() >= due:
            self.take_orders()
        if self._ahead.keys().isdisjoint(self._runner.attempts):
            self._runner.stream_logs()

    def hear_of_head_start(self, text: str = "") -> None:
        """For any thread."""
        if text:
            self._heard.append((text, time.monotonic() + HEAD_START_SECONDS))
            self._runner.wake()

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
        ahead = self._ahead.items()
        self._ahead = {at: due for at, due in ahead if at not in orders and due > self._looked_at}
        expected = self._ordered | self._ahead.keys()
        self._posted &= expected
        for stray in self._runner.attempts - expected:
            self._runner.stop(stray)
        starts = {}
        for attempt in self._ordered - self._posted:
            state, request = orders[attempt]
            if state == ExecutionState.STOPPING or self._retiring:
                self._runner.stop(attempt)
            elif attempt not in self._runner.attempts:
                starts[request] = attempt
        self._start(starts)

    def _start_ahead(self) -> None:
        starts = {}
        while self._heard:
            text, deadline = self._heard.popleft()
            execution, number, request = text.split(":")
            attempt = Attempt(execution, int(number))
            is_new = attempt not in self._ordered and attempt not in self._ahead
            if is_new and deadline > time.monotonic() and not self._retiring:
                starts[request], self._ahead[attempt] = attempt, deadline
        self._start(starts)

    def _start(self, starts: Mapping[str, Attempt]) -> None:
        """By Request."""
        for request, job in load_jobs(starts).items():
            self._runner.start(starts[request], job)
