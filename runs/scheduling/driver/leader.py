"""The one worker that runs the scheduler, and so the only writer of Requests' states."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from django.db import DatabaseError

from runs import bells
from runs.clock import clock
from runs.models import Notice, Provider, Receipt, Run, Worker
from runs.models.columns import new_id
from runs.models.runs import place_of
from runs.models.workers import News
from runs.scheduling.driver.admission import Admitted, admit, open_executions, readmit_ended
from runs.scheduling.driver.follower import head_start
from runs.scheduling.driver.jobs import CommandJob, ReviewJob, load_jobs
from runs.scheduling.driver.journal import Journal, abandon
from runs.scheduling.driver.notices import event_of
from runs.scheduling.driver.runner import LOG_SECONDS, Attempt, Runner
from runs.scheduling.driver.tracing import Tracer
from runs.scheduling.driver.waivers import revision_by
from runs.scheduling.machine import events
from runs.scheduling.machine.decisions import ExecutionUpdate, RunUpdate
from runs.scheduling.machine.scheduler import Scheduler
from runs.states import OPEN_RUN, UNDER_WAY, ExecutionState

CYCLE_SECONDS = 0.02
LONGEST_REST_SECONDS = 0.2
REST_PER_COMMIT = 24
ROLL_CALL_SECONDS = 1
NOTICES_PER_CYCLE = 500
MOST_HEAD_STARTS = 40
"""So many fit into one write to a FIFO, and into one NOTIFY."""
CAREFUL_STARTS = 100
"""With Runs taken over, this many starts are stored first: one may have killed the last leader."""


class Leader:
    """Within a burst of short commands, work starts ahead of the commit that records it.

    A crash then loses a moment's results that nobody has seen, and they are redone.
    """

    def __init__(self, worker_id: str, runner: Runner) -> None:
        self._id, self._runner = worker_id, runner
        self._tracer = Tracer()
        self._scheduler = Scheduler(partial(new_id, "exec"), self._tracer.holds)
        self._journal = Journal(worker_id)
        self._jobs: dict[str, dict[str, CommandJob | ReviewJob]] = {}
        """By open Run, then by Request."""
        self._budgeted: set[str] = set()
        self._orders: list[ExecutionUpdate] = []
        """Starts and stops for this worker that have yet to be carried out."""
        self._others_orders: list[ExecutionUpdate] = []
        """Since the last commit."""
        self._workers: dict[str, events.WorkerJoined] = {}
        self._provider_limits: dict[str, int] = {}
        self._cycled_at = self._commit_seconds = self._roll_call_due = 0.0
        self._stirred = True
        self._careful_starts = 0
        self._restore()

    def step(self, poll: float = CYCLE_SECONDS) -> None:
        """Unless it is stirred, it reads the inbox every `poll` seconds."""
        ended = self._runner.collect(0 if self._orders else self._due(poll) - time.monotonic())
        self._apply(ended)
        idle = ended and not (self._runner.busy or self._orders)
        if idle or time.monotonic() >= self._due(poll) or self._must_store_first():
            self._cycle()
        self._carry_out_orders()

    def stir(self) -> None:
        """There may be a Notice. For any thread."""
        self._stirred = True
        self._runner.wake()

    def call_roll_soon(self) -> None:
        """For any thread."""
        self._roll_call_due = 0
        self.stir()

    def retire(self) -> None:
        """Take no more work. What is then stopped goes back in the queue, with no death on it."""
        self._workers[self._id] = events.WorkerJoined(self._id, 0)
        self._apply([self._workers[self._id]])

    def store(self) -> None:
        """Then another leader can go on from the database."""
        self._journal.commit()
        self._runner.forget_stored()

    def has_work(self) -> bool:
        return self._runner.busy or bool(self._orders) or self._journal.pending

    def _due(self, poll: float) -> float:
        if self._stirred:
            return 0  # Another worker's slot may be idle until the next commit.
        if self._journal.pending:
            return self._rested_at()
        poll = min(poll, LOG_SECONDS) if self._runner.busy else poll
        grace_ends = time.monotonic() + self._scheduler.next_deadline - clock.seconds()
        return min(self._cycled_at + poll, grace_ends)

    def _rested_at(self) -> float:
        """No freed slot is refilled during a commit, so a slow disk gets fewer and larger ones."""
        rest = min(REST_PER_COMMIT * self._commit_seconds, LONGEST_REST_SECONDS)
        return self._cycled_at + max(rest, CYCLE_SECONDS)

    def _restore(self) -> None:
        executions = list(open_executions())
        begun = list(_open_runs())
        # A new Run waits its turn in the inbox: it may be forcing past a sign-off that is there.
        new = {notice.details["run"] for notice in Notice.objects.filter(news=News.RUN_OPENED)}
        self._careful_starts = CAREFUL_STARTS if begun else 0
        runs = [*(admit(run) for run in begun if run.id not in new), *readmit_ended()]
        runs.sort(key=lambda admitted: admitted.event.submitted)
        busy = {each.worker for each in executions if each.worker}
        self._workers = {worker: events.WorkerJoined(worker, 0) for worker in busy}
        restored = events.Restored(executions, [self._enrol(admitted) for admitted in runs])
        self._apply([restored, *self._roll_call()])

    def _cycle(self) -> None:
        """Hear the news, let time pass, and commit."""
        self._stirred = False
        if time.monotonic() >= self._roll_call_due:
            self._apply(self._roll_call())
        now = clock.seconds()
        # All that is there, and not what follows the last: ids are not committed in their order.
        inbox = Notice.objects.order_by("pk")
        if heeded := self._journal.heeded:
            inbox = inbox.exclude(id__among=heeded)
        notices = list(inbox[:NOTICES_PER_CYCLE])
        for notice in notices:
            self._heed(notice)
        if len(notices) < NOTICES_PER_CYCLE:
            self._apply([events.Tick(now)])
        else:
            self._stirred = True
        if not self._must_store_first():
            self._carry_out_orders()
        is_burst = self._give_head_starts() and not self._orders
        is_burst &= all(each.news == News.ATTEMPT_ENDED for each in notices)
        if is_burst and time.monotonic() < self._rested_at():
            return
        began = time.monotonic()
        self.store()
        self._runner.stream_logs()
        self._cycled_at = time.monotonic()
        self._commit_seconds = self._cycled_at - began

    def _heed(self, notice: Notice) -> None:
        if notice.news == News.RUN_OPENED:
            self._apply(self._provider_news())
            self._journal.commit()
            for run in _open_runs(pk=notice.details["run"]):
                self._open(run)
        elif notice.news == News.WAIVED:
            self._follow(Receipt.objects.get(pk=notice.details["receipt"]))
        elif notice.news == News.WORKER_DRAINING:
            self._apply(self._roll_call())
        else:
            self._apply([event_of(notice)])
        self._journal.heeded.append(notice.pk)

    def _follow(self, waiver: Receipt) -> None:
        """Store what it changes in each open Run, then take the Run up again as after a restart."""
        self._journal.commit()
        for run in _open_runs(project=waiver.project_id, cancelled_by=None):
            if revision := revision_by(waiver, run):
                self._journal.add(revision.requests)
                self._journal.reused[run.id] = revision.reused
                self._journal.commit()
                if run.id in self._jobs:  # Otherwise it has yet to be admitted.
                    run.refresh_from_db()
                    self._apply([events.RunRevised(self._enrol(admit(run)))])

    def _open(self, run: Run) -> None:
        try:
            self._apply([self._enrol(admit(run))])
        except DatabaseError:
            raise
        except Exception:
            # The scheduler can no longer be trusted, and the next must not meet the same Run.
            abandon(run)
            raise

    def _enrol(self, admitted: Admitted) -> events.RunOpened:
        event = admitted.event
        self._journal.add(admitted.settled)
        if not event.ended:
            self._jobs[event.run] = admitted.jobs
            if event.max_executions is not None:
                self._budgeted.add(event.run)
        return event

    def _roll_call(self) -> list[events.Event]:
        self._roll_call_due = time.monotonic() + ROLL_CALL_SECONDS
        self._tracer.keep_only(self._jobs)
        before = self._workers
        # This one first, so that it is chosen among equals: it starts work the soonest.
        rows = Worker.objects.order_by("-leads").values_list("pk", "slots", "labels", "draining")
        self._workers = {
            worker: events.WorkerJoined(worker, 0 if draining else slots, tuple(labels))
            for worker, slots, labels, draining in rows
        }
        joined = [each for worker, each in self._workers.items() if each != before.get(worker)]
        lost = before.keys() - self._workers.keys()
        self._journal.lost_workers += lost
        return [*joined, *map(events.WorkerLost, lost), *self._provider_news()]

    def _provider_news(self) -> list[events.Event]:
        limits = {name: each.max_concurrent for name, each in Provider.objects.known().items()}
        before, self._provider_limits = self._provider_limits, limits
        return [events.ProviderLimited(*each) for each in limits.items() - before.items()]

    def _apply(self, batch: Sequence[events.Event]) -> None:
        if not batch:
            return
        decisions = self._scheduler.apply(map(self._traced, batch))
        self._journal.add(decisions)
        for decision in decisions:
            if isinstance(decision, ExecutionUpdate) and decision.worker == self._id:
                self._orders.append(decision)
            elif isinstance(decision, ExecutionUpdate) and decision.worker:
                self._others_orders.append(decision)
            elif isinstance(decision, RunUpdate) and decision.status not in OPEN_RUN:
                self._jobs.pop(decision.run, None)
                self._budgeted.discard(decision.run)

    def _traced(self, event: events.Event) -> events.Event:
        if isinstance(event, events.AttemptEnded) and (
            origin := self._scheduler.origin_of(event.execution)
        ):
            return replace(event, result=self._tracer.traced(event.result, origin))
        return event

    def _must_store_first(self) -> bool:
        return any(map(self._must_store, self._orders))

    def _must_store(self, order: ExecutionUpdate) -> bool:
        """Whether forgetting this start in a crash could break a budget or hide a death."""
        careful = self._careful_starts > 0 or order.attempt > 1 or _run_of(order) in self._budgeted
        # A review stores calls and a transcript, which refer to its Execution.
        return careful or not isinstance(self._job_of(order), CommandJob)

    def _give_head_starts(self) -> bool:
        """Whether other workers have new orders, and none of those has to wait for a commit."""
        orders, self._others_orders = self._others_orders, []
        latest = {order.execution: order for order in orders}.values()
        live = [each for each in latest if each.state in UNDER_WAY]
        ahead = list(filter(self._may_start_ahead, live[:MOST_HEAD_STARTS]))
        bells.ring(*map(head_start, ahead))
        return bool(ahead) and ahead == live

    def _may_start_ahead(self, order: ExecutionUpdate) -> bool:
        """Not with a mutex: the next leader would not know that it is held."""
        if order.state is not ExecutionState.RUNNING or self._must_store(order):
            return False
        job = self._job_of(order)
        return isinstance(job, CommandJob) and not job.has_mutex

    def _job_of(self, order: ExecutionUpdate) -> CommandJob | ReviewJob:
        known = self._jobs.get(_run_of(order), {}).get(order.request)
        return known or load_jobs([order.request])[order.request]

    def _carry_out_orders(self) -> None:
        orders, self._orders = self._orders, []
        for order in orders:
            attempt = Attempt(order.execution, order.attempt)
            if order.state is ExecutionState.STOPPING:
                self._runner.stop(attempt)
            elif order.state is ExecutionState.RUNNING:
                self._careful_starts -= 1
                self._runner.start(attempt, self._job_of(order))


def _run_of(order: ExecutionUpdate) -> str:
    return place_of(order.request)[0]


def _open_runs(**filters: object) -> Iterable[Run]:
    prepared = Run.objects.open().filter(prepared=True, **filters)
    return prepared.select_related("agenda", "snapshot", "lane")
