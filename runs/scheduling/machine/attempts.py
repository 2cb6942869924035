"""Starting, stopping and finishing the work of machines."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from runs.scheduling.machine.capacity import Capacity
from runs.scheduling.machine.events import AttemptEnded, OpenExecution, Outcome, Result
from runs.scheduling.machine.ledger import Ledger
from runs.scheduling.machine.queues import Queues
from runs.scheduling.machine.state import Attempt, Node, Work
from runs.states import MAX_DEATHS, ErrorCode, ExecutionState, RequestStatus, Verdict
from runs.traces import Trace

Holds = Callable[[Trace, str], bool]
"""Whether these traced inputs are the same for the Request with this id."""

DIED = Result(
    error_code=ErrorCode.OWNER_DIED,
    message=f"Its worker died while it ran, {MAX_DEATHS} times.",
)
OVERLAPPED = (
    "It overlapped another execution of this Eval. "
    "If they share a port, a database or a file, give the Eval a `mutex`."
)
_RAN_OUT = ErrorCode.TIMEOUT, ErrorCode.PROVIDER_BUDGET_EXCEEDED


class Attempts:
    def __init__(self, ledger: Ledger, holds: Holds) -> None:
        self.ledger, self._holds = ledger, holds
        self.capacity = Capacity()
        self.queues = Queues(self.capacity)
        self.just_judged: dict[str, tuple[Result, str]] = {}
        """By work, this batch's results and Executions, whose Receipts are not yet stored."""

    def pursue(self, node: Node) -> None:
        """Take the next step for an eligible Request: use a result, join, or queue."""
        ledger, work = self.ledger, node.work
        assert work
        twin = ledger.works.get(node.obligation.twin or "")
        if work.held:
            self._consider(node, work, work.held)
        elif work.attempt:
            own = work.request == node.obligation.request
            status = RequestStatus.RUNNING if own else RequestStatus.QUEUED
            ledger.show(node, status, work.execution)
        elif twin and twin.attempt:
            twin.guests[node] = None
            ledger.show(node, RequestStatus.QUEUED, twin.execution)
        elif cause := node.run.stopped_providers.get(node.obligation.provider):
            ledger.fail(node, ErrorCode.BACKEND_STOPPED, cause)
        elif node.ready and not node.run.may_start:
            reason = "--max-executions is spent."
            ledger.settle(node, Outcome.UNMET, RequestStatus.BUDGET_EXHAUSTED, reason=reason)
        else:
            ledger.show(node, RequestStatus.QUEUED if node.ready else RequestStatus.WAIT_DEPENDENCY)
            if node.run.may_start:
                self.queues.add(node)

    def _consider(self, node: Node, work: Work, held: Result) -> None:
        assert held.verdict
        ledger = self.ledger
        if self.takers(held, [node]):
            if node.ready:
                self._record(work, held)
            else:
                ledger.show(node, RequestStatus(held.verdict), work.execution)
        elif node.ready:
            # A Key has one Execution at a time, and ready work goes before speculation.
            ledger.close(work, ExecutionState.WITHDRAWN)
            ledger.changed.extend(work.nodes)
        else:
            ledger.show(node, RequestStatus.WAIT_DEPENDENCY)

    def takers(self, result: Result, nodes: Iterable[Node]) -> list[Node]:
        """Those whose Snapshots have what the attempt read. The others need their own."""
        trace = result.trace
        return [each for each in nodes if not trace or self._holds(trace, each.obligation.request)]

    def catch_up(self, node: Node) -> None:
        """For a Request that was admitted before this batch's Receipts were stored."""
        if node.work and (judged := self.just_judged.get(node.work.name)):
            self._judge([node], *judged)

    def start_next(self, *, speculative: bool) -> bool:
        node = self.queues.take(speculative=speculative)
        if node is None:
            return False
        run, work, origin = node.run, node.work, node.obligation
        worker = self.capacity.worker_for(origin.provider, origin.label)
        assert work
        assert worker
        work.execution = work.execution or self.ledger.new_id()
        work.request = origin.request
        work.attempts += 1
        work.attempt = Attempt(work, work.execution, run.spec.project, run.spec.run, origin, worker)
        self.capacity.take(work.attempt)
        self.ledger.announce(work, ExecutionState.RUNNING)
        self.ledger.changed.extend(work.nodes)
        run.executions_started += 1
        self.ledger.touched[run] = None
        if not run.may_start:
            self.ledger.changed.extend(self.queues.remove(run))
        return True

    def resume(self, work: Work, found: OpenExecution) -> None:
        """Take over an attempt that an earlier scheduler started."""
        work.attempt = Attempt(
            work, found.execution, found.project, found.run, found.origin, found.worker
        )
        self.capacity.take(work.attempt)
        if found.state is ExecutionState.STOPPING:
            self.capacity.mark_stopping(work.attempt)

    def preempt(self) -> None:
        for node in self.queues.first_ready():
            for attempt in self._victims(node):
                self.stop(attempt)

    def _victims(self, node: Node) -> list[Attempt]:
        """The speculative attempts that keep `node` from starting, if nothing else does."""
        chosen: list[Attempt] = []
        for holders in self.capacity.obstacles(node):
            if any(each.stopping or each in chosen for each in holders):
                continue
            # The newest has the least work to lose.
            victim = next((each for each in reversed(holders) if each.work.speculative), None)
            if victim is None:
                return []
            chosen.append(victim)
        return chosen

    def stop(self, attempt: Attempt) -> None:
        """Its capacity stays taken until the worker says that the process is gone."""
        if not attempt.stopping:
            self.capacity.mark_stopping(attempt)
            self.ledger.announce(attempt.work, ExecutionState.STOPPING)

    def end(self, event: AttemptEnded) -> None:
        attempt = self.capacity.attempts.get(event.execution)
        if attempt is None or attempt.work.attempts != event.attempt:
            return  # From a lease that was lost.
        ledger, work, result = self.ledger, attempt.work, event.result
        self.capacity.release(attempt)
        work.attempt = None
        if result.error_code is ErrorCode.OWNER_DIED:
            work.deaths += 1
            result = DIED if work.deaths >= MAX_DEATHS else Result()
        elif attempt.stopping:
            # How a command exits when it is told to stop says nothing about what it checks.
            result = Result()
        elif attempt.overlapped and _may_be_a_clash(result):
            result = replace(result, message=f"{result.message} {OVERLAPPED}".strip())
        takers = [node for node in self.takers(result, work.nodes) if node.eligible]
        if not takers:
            ledger.close(work, ExecutionState.WITHDRAWN)
        elif result.error_code:
            self._fail(attempt, result, takers)
        elif not result.verdict:
            ledger.announce(work, ExecutionState.QUEUED)
        elif any(node.ready for node in takers):
            self._record(work, result)
        else:
            work.held = result
            ledger.announce(work, ExecutionState.HELD, result)
        ledger.changed.extend([*work.nodes, *(guest for guest in work.guests if guest.work)])
        work.guests.clear()

    def lost_with(self, worker: str) -> list[AttemptEnded]:
        """Forget a worker, and return the ends of the attempts that it took with it."""
        self.capacity.slots.pop(worker, None)
        self.capacity.labels.pop(worker, None)
        return [
            AttemptEnded(execution, attempt.work.attempts, DIED)
            for execution, attempt in self.capacity.attempts.items()
            if attempt.worker == worker
        ]

    def _record(self, work: Work, result: Result) -> None:
        assert work.execution
        self.just_judged[work.name] = (result, work.execution)
        guests = [node for node in work.guests if node.work]
        self._judge([*work.nodes, *guests], result, work.execution)
        self.ledger.close(work, ExecutionState.JUDGED, result)
        self.ledger.changed.extend(work.nodes)

    def _judge(self, nodes: list[Node], result: Result, execution: str) -> None:
        assert result.verdict
        self.ledger.judge(self.takers(result, nodes), result.verdict, execution, result.message)

    def _fail(self, attempt: Attempt, result: Result, takers: list[Node]) -> None:
        assert result.error_code
        work, ran_out = attempt.work, result.error_code in _RAN_OUT
        for node in takers:
            if ran_out and node.obligation.allowance != attempt.origin.allowance:
                continue
            self.ledger.fail(node, result.error_code, result.message)
            if result.error_code in (ErrorCode.AUTHENTICATION, ErrorCode.QUOTA):
                self._stop_provider(node, result)
        self.ledger.close(work, ExecutionState.ERROR, result)

    def _stop_provider(self, failed: Node, result: Result) -> None:
        """The Run's other reviews there would fail in the same way, so none is started."""
        run, provider = failed.run, failed.obligation.provider
        if provider and provider not in run.stopped_providers:
            cause = f"{provider} was stopped for this Run by {failed.obligation.eval}."
            run.stopped_providers[provider] = f"{cause} {result.error_code}: {result.message}"
            self.ledger.changed.extend(n for n in run.nodes if n.obligation.provider == provider)


def _may_be_a_clash(result: Result) -> bool:
    return result.verdict is Verdict.RED or result.error_code is ErrorCode.TIMEOUT
