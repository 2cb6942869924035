"""Starting, stopping and finishing the work of machines."""

from runs.scheduling.machine.capacity import Capacity, tags_needed
from runs.scheduling.machine.events import AttemptEnded, Outcome, Result
from runs.scheduling.machine.ledger import Ledger
from runs.scheduling.machine.queues import Queues
from runs.scheduling.machine.state import Attempt, Node, Work
from runs.states import MAX_DEATHS, ErrorCode, ExecutionState, RequestStatus

DIED = Result(
    error_code=ErrorCode.OWNER_DIED,
    message=f"Its worker died while it ran, {MAX_DEATHS} times.",
)


class Attempts:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.capacity = Capacity()
        self.queues = Queues(self.capacity)

    def pursue(self, node: Node) -> None:
        """Take the next step for an eligible Request: use a result, join, or queue."""
        ledger, work = self.ledger, node.work
        assert work
        if work.held:
            assert work.held.verdict
            if node.ready:
                self._record(work, work.held)
            else:
                ledger.show(node, RequestStatus(work.held.verdict), work.execution)
        elif work.attempt:
            own = work.request == node.obligation.request
            status = RequestStatus.RUNNING if own else RequestStatus.QUEUED
            ledger.show(node, status, work.execution)
        elif node.ready and not node.run.may_start:
            reason = "--max-executions is spent."
            ledger.settle(node, Outcome.UNMET, RequestStatus.BUDGET_EXHAUSTED, reason=reason)
        else:
            ledger.show(node, RequestStatus.QUEUED if node.ready else RequestStatus.WAIT_DEPENDENCY)
            if node.run.may_start:
                self.queues.add(node)

    def start_next(self) -> bool:
        # Capacity that a stop frees is meant for ready work, so speculation waits meanwhile.
        stopping = any(attempt.stopping for attempt in self.capacity.attempts.values())
        node = self.queues.take(speculative=not stopping)
        if node is None:
            return False
        run, work, provider = node.run, node.work, node.obligation.provider
        worker = self.capacity.worker_for(provider)
        assert work
        assert worker
        work.execution = work.execution or self.ledger.new_id()
        work.request = node.obligation.request
        work.attempts += 1
        work.attempt = Attempt(work, run.spec.run, worker, provider, tags_needed(node))
        self.capacity.take(work.execution, work.attempt)
        self.ledger.announce(work, ExecutionState.RUNNING)
        self.ledger.unreviewed.extend(work.nodes)
        run.executions_started += 1
        self.ledger.touched[run] = None
        if not run.may_start:
            self.ledger.unreviewed.extend(self.queues.remove(run))
        return True

    def preempt(self) -> None:
        for attempt in self.queues.victims():
            self.stop(attempt)

    def stop(self, attempt: Attempt) -> None:
        """Its capacity stays taken until the worker says that the process is gone."""
        if not attempt.stopping:
            attempt.stopping = True
            self.ledger.announce(attempt.work, ExecutionState.STOPPING)

    def end(self, event: AttemptEnded) -> None:
        attempt = self.capacity.attempts.get(event.execution)
        if attempt is None or attempt.work.attempts != event.attempt:
            return  # From a lease that was lost.
        ledger, work, result = self.ledger, attempt.work, event.result
        self.capacity.release(event.execution)
        work.attempt = None
        died = result.error_code is ErrorCode.OWNER_DIED
        work.deaths += died
        if not work.wanted:
            ledger.close(work, ExecutionState.WITHDRAWN)
        elif result.verdict and work.speculative:
            work.held = result
            ledger.announce(work, ExecutionState.HELD, result)
            ledger.unreviewed.extend(work.nodes)
        elif result.verdict:
            self._record(work, result)
        elif result.error_code and (not died or work.deaths >= MAX_DEATHS):
            self._fail(work, DIED if died else result)
        else:
            ledger.announce(work, ExecutionState.QUEUED)
            ledger.unreviewed.extend(work.nodes)

    def lost_with(self, worker: str) -> list[AttemptEnded]:
        """Forget a worker, and return the ends of the attempts that it took with it."""
        self.capacity.slots.pop(worker, None)
        return [
            AttemptEnded(execution, attempt.work.attempts, DIED)
            for execution, attempt in self.capacity.attempts.items()
            if attempt.worker == worker
        ]

    def _record(self, work: Work, result: Result) -> None:
        assert result.verdict
        assert work.execution
        self.ledger.judge(work, result.verdict, work.execution)
        self.ledger.close(work, ExecutionState.JUDGED, result)

    def _fail(self, work: Work, result: Result) -> None:
        assert result.error_code
        for node in [node for node in work.nodes if node.eligible]:
            self.ledger.fail(node, result.error_code, result.message)
        self.ledger.close(work, ExecutionState.ERROR, result)
