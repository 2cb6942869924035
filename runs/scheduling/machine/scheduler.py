"""The scheduler itself: it routes each event to its rule, then starts what can start."""

from collections import deque
from collections.abc import Callable, Iterable
from heapq import heappop, heappush
from itertools import count
from math import inf

from runs.scheduling.machine import events, gating, signoffs
from runs.scheduling.machine.attempts import Attempts, Holds
from runs.scheduling.machine.decisions import Decision, RunUpdate
from runs.scheduling.machine.events import Outcome
from runs.scheduling.machine.ledger import Ledger
from runs.scheduling.machine.state import Node, RunState, Work
from runs.states import UNDER_WAY, ErrorCode, ExecutionState, RequestStatus, RunStatus, overall

_MAKES_RUN = {
    Outcome.GREEN: RunStatus.GREEN,
    Outcome.RED: RunStatus.RED,
    Outcome.ERROR: RunStatus.ERROR,
    Outcome.BLOCKED: RunStatus.INCOMPLETE,
    Outcome.UNMET: RunStatus.INCOMPLETE,
    Outcome.STUCK: RunStatus.INCOMPLETE,
    Outcome.DEFERRED: RunStatus.YELLOW,
    Outcome.UNANSWERED: RunStatus.YELLOW,
}


class Scheduler:
    def __init__(self, new_id: Callable[[], str], holds: Holds) -> None:
        self._ledger = Ledger(new_id)
        self._attempts = Attempts(self._ledger, holds)
        self._runs: dict[str, RunState] = {}
        """Open Runs, and ended ones that still have a sign-off waiting."""
        self._speculating: set[RunState] = set()
        self._deadlines: list[tuple[float, str]] = []
        self._serial = count()

    def apply(self, batch: Iterable[events.Event]) -> list[Decision]:
        """Work starts only after the whole batch is known, and Ticks are handled last."""
        ticks = []
        for event in batch:
            if isinstance(event, events.Tick):
                ticks.append(event)
            else:
                self._handle(event)
                self._propagate()
        self._start_work()
        self._attempts.just_judged.clear()
        for tick in ticks:
            self._tick(tick.now)
        decisions, self._ledger.decisions = self._ledger.decisions, []
        return decisions

    @property
    def next_deadline(self) -> float:
        """From when a Tick may end an idle grace."""
        return self._deadlines[0][0] if self._deadlines else inf

    def origin_of(self, execution: str) -> str | None:
        """The Request on whose Snapshot an attempt is running."""
        attempt = self._attempts.capacity.attempts.get(execution)
        return attempt.origin.request if attempt else None

    def _start_work(self) -> None:
        attempts = self._attempts
        while attempts.start_next(speculative=False):
            self._propagate()
        if self._speculating:
            attempts.preempt()
            # Capacity that a stop frees is meant for ready work, so speculation waits meanwhile.
            while not attempts.capacity.stopping and attempts.start_next(speculative=True):
                self._propagate()

    def _handle(self, event: events.Event) -> None:
        match event:
            case events.AttemptEnded():
                self._end_attempt(event)
            case events.RunOpened():
                self._open(event)
            case events.RunRevised():
                self._revise(event.spec)
            case events.RunCancelled():
                self._cancel(event.run)
            case events.LaneClosed():
                signoffs.close_lane(self._ledger, event.lane)
            case events.ClaimChanged():
                signoffs.change_claim(self._ledger, event)
            case events.Signed():
                signoffs.sign(self._ledger, event)
            case events.WorkerJoined():
                self._attempts.capacity.slots[event.worker] = event.slots
                self._attempts.capacity.labels[event.worker] = event.labels
            case events.WorkerLost():
                for ended in self._attempts.lost_with(event.worker):
                    self._end_attempt(ended)
            case events.ProviderLimited():
                self._attempts.capacity.provider_limits[event.provider] = event.max_concurrent
            case events.Restored():
                for execution in event.executions:
                    self._adopt(execution)
                for spec in event.runs:
                    self._open(spec)

    def _open(self, spec: events.RunOpened) -> None:
        if spec.run in self._runs:
            return
        run = self._runs[spec.run] = RunState(spec, next(self._serial))
        if spec.speculate and not spec.ended:
            self._speculating.add(run)
        for node in run.nodes:
            if node.outcome is None:
                self._ledger.enrol(node)
                self._attempts.catch_up(node)
        self._ledger.changed.extend(run.nodes)
        self._ledger.touched[run] = None

    def _revise(self, spec: events.RunOpened) -> None:
        """Failures only ever spread, so its nodes are made anew. They rejoin the same work."""
        earlier = self._runs.pop(spec.run)
        for node in earlier.nodes:
            self._ledger.release(node)
        self._attempts.queues.remove(earlier)
        self._speculating.discard(earlier)
        self._ledger.touched.pop(earlier, None)
        self._open(spec)
        run = self._runs[spec.run]
        run.order, run.stopped_providers = earlier.order, earlier.stopped_providers

    def _adopt(self, found: events.OpenExecution) -> None:
        origin = found.origin
        work = self._ledger.work(origin.work)
        work.execution, work.request, work.claimed = found.execution, origin.request, found.claimed
        work.attempts, work.deaths = found.attempt, found.deaths
        if found.state is ExecutionState.HELD:
            work.held = found.result
        elif found.state in UNDER_WAY:
            self._attempts.resume(work, found)
        self._ledger.deserted[work] = None

    def _cancel(self, run_id: str) -> None:
        if not (run := self._runs.get(run_id)):
            return
        run.cancelled = True
        self._ledger.touched[run] = None
        for node in run.nodes:
            if node.outcome is Outcome.DEFERRED:
                signoffs.cancel(self._ledger, node)
            elif node.outcome is None:
                self._ledger.fail(node, ErrorCode.CANCELLED, f"{run_id} was cancelled.")

    def _end_attempt(self, event: events.AttemptEnded) -> None:
        attempt = self._attempts.capacity.attempts.get(event.execution)
        if attempt and (run := self._runs.get(attempt.run)):
            self._ledger.touched[run] = None
        self._attempts.end(event)

    def _propagate(self) -> None:
        ledger = self._ledger
        eligible: deque[Node] = deque()
        while ledger.changed or eligible:
            # Every failure spreads before anyone is asked or any result is recorded.
            while ledger.changed:
                node = ledger.changed.popleft()
                gating.yield_to_upstream(ledger, node)
                gating.pass_on(ledger, node)
                if node.outcome is None and node.eligible:
                    eligible.append(node)
                elif node.outcome is None:
                    ledger.show(node, RequestStatus.WAIT_DEPENDENCY)
            if eligible and (node := eligible.popleft()).outcome is None:
                if node.human:
                    signoffs.ask(ledger, node)
                else:
                    self._attempts.pursue(node)
        while ledger.deserted:
            self._drop_if_unwanted(ledger.deserted.popitem()[0])

    def _drop_if_unwanted(self, work: Work) -> None:
        if work.wanted:
            return
        if work.attempt:
            self._attempts.stop(work.attempt)
        elif work.execution:
            self._ledger.close(work, ExecutionState.WITHDRAWN)
        elif not work.nodes:
            del self._ledger.works[work.name]

    def _tick(self, now: float) -> None:
        touched, self._ledger.touched = self._ledger.touched, {}
        while self._deadlines and self._deadlines[0][0] <= now:
            if due := self._runs.get(heappop(self._deadlines)[1]):
                touched[due] = None
        for run in touched:
            if not run.ended:
                self._update(run, now)
            if run.ended and not run.outcomes[Outcome.DEFERRED]:
                self._runs.pop(run.spec.run, None)

    def _update(self, run: RunState, now: float) -> None:
        waiting = run.outcomes[Outcome.DEFERRED]
        status = RunStatus.WAITING_HUMAN if waiting else RunStatus.RUNNING
        # A Run that has ended has no process left, other than those it handed to other Runs.
        stopping = run.spec.run in self._attempts.capacity.stopping
        if run.outcomes[None] or run.claims or stopping:
            run.idle_since = None
        else:
            run.idle_since = now if run.idle_since is None else run.idle_since
            deadline = run.idle_since + run.spec.idle_grace
            if not waiting or now >= deadline:
                status = _final_status(run)
                self._attempts.queues.remove(run)
                self._speculating.discard(run)
                run.end()
            elif not run.shown or run.shown.idle_since != run.idle_since:
                heappush(self._deadlines, (deadline, run.spec.run))
        update = RunUpdate(run.spec.run, status, run.executions_started, run.idle_since)
        if update != run.shown:
            run.shown = update
            self._ledger.decisions.append(update)


def _final_status(run: RunState) -> RunStatus:
    if run.cancelled:
        return RunStatus.ERROR
    statuses = [status for outcome, status in _MAKES_RUN.items() if run.outcomes[outcome]]
    return overall([*statuses, RunStatus.INCOMPLETE] if run.spec.unreviewed else statuses)
