"""A worker that does what the leader has stored for it, and posts the results."""

from django.db import transaction

from runs.models import Execution
from runs.scheduling.driver.jobs import load_job
from runs.scheduling.driver.notices import post_ending
from runs.scheduling.driver.runner import Attempt, Runner
from runs.states import ExecutionState

POLL_SECONDS = 0.02


class Follower:
    def __init__(self, worker_id: str, runner: Runner) -> None:
        self._id, self._runner = worker_id, runner
        self._posted: set[Attempt] = set()
        """Ended attempts that the leader still shows as running."""
        self._retiring = False

    def step(self) -> None:
        if ended := self._runner.collect(POLL_SECONDS):
            with transaction.atomic(durable=True):
                for each in ended:
                    post_ending(each)
            self._posted |= {Attempt(each.execution, each.attempt) for each in ended}
        self.take_orders()
        self._runner.stream_logs()

    def retire(self) -> None:
        self._retiring = True

    def has_work(self) -> bool:
        """Until the leader has heard a result, this worker's leaving would count as a death."""
        return self._runner.busy or bool(self._posted)

    def take_orders(self) -> None:
        mine = Execution.objects.under_way().filter(worker=self._id)
        rows = mine.values_list("pk", "attempt", "state", "origin")
        orders = {Attempt(name, number): rest for name, number, *rest in rows}
        self._posted &= orders.keys()
        for attempt in orders.keys() - self._posted:
            state, request = orders[attempt]
            if state == ExecutionState.STOPPING or self._retiring:
                self._runner.stop(attempt)
            elif not self._runner.holds(attempt):
                self._runner.start(attempt, load_job(request))
