"""The bookkeeping that every rule goes through: ending Requests, and announcing what changed."""

from collections import deque
from collections.abc import Callable, Iterable

from runs.scheduling.machine.decisions import Decision, ExecutionUpdate, RequestUpdate
from runs.scheduling.machine.events import Outcome, Result
from runs.scheduling.machine.lanes import Lanes
from runs.scheduling.machine.state import Node, RunState, Work
from runs.states import ErrorCode, ExecutionState, RequestStatus, Verdict


class Ledger:
    def __init__(self, new_id: Callable[[], str]) -> None:
        self.new_id = new_id
        self.works: dict[str, Work] = {}
        self.decisions: list[Decision] = []
        self.changed: deque[Node] = deque()
        """Nodes whose circumstances changed."""
        self.deserted: dict[Work, None] = {}
        """Work that a Request has left, and that may now be unwanted."""
        self.touched: dict[RunState, None] = {}
        self.lanes = Lanes()

    def work(self, name: str) -> Work:
        return self.works.setdefault(name, Work(name))

    def enrol(self, node: Node) -> None:
        node.work = work = self.work(node.obligation.work)
        work.nodes[node] = None
        self.lanes.add(node, work)

    def release(self, node: Node) -> None:
        if work := node.work:
            self.lanes.remove(node, work)
            del work.nodes[node]
            node.work = None
            self.deserted[work] = None

    def show(
        self,
        node: Node,
        status: RequestStatus,
        execution: str | None = None,
        error_code: ErrorCode | None = None,
        reason: str = "",
    ) -> None:
        request, run = node.obligation.request, node.run.spec.run
        update = RequestUpdate(request, run, status, execution, error_code, reason)
        if update != node.shown:
            node.shown = update
            self.decisions.append(update)

    def announce(self, work: Work, state: ExecutionState, result: Result | None = None) -> None:
        assert work.execution
        worker = work.attempt.worker if work.attempt else ""
        self.decisions.append(
            ExecutionUpdate(
                work.execution, state, work.request, work.attempts, work.deaths, worker, result
            )
        )

    def close(self, work: Work, state: ExecutionState, result: Result | None = None) -> None:
        """End the Execution. Requests that still wait for their dependencies get a new one."""
        self.announce(work, state, result)
        work.execution, work.held, work.attempts, work.deaths = None, None, 0, 0
        work.claimed = False
        self.deserted[work] = None

    def settle(
        self,
        node: Node,
        outcome: Outcome,
        status: RequestStatus,
        execution: str | None = None,
        error_code: ErrorCode | None = None,
        reason: str = "",
    ) -> None:
        """Give a Request its outcome. Unless DEFERRED, it has no more use for its work."""
        run, work = node.run, node.work
        if work and work.claimed:
            run.claims += (outcome is Outcome.DEFERRED) - (node.outcome is Outcome.DEFERRED)
        if outcome is not Outcome.DEFERRED:
            self.release(node)
        run.outcomes[node.outcome] -= 1
        run.outcomes[outcome] += 1
        node.outcome = outcome
        self.show(node, status, execution, error_code, reason)
        self.changed.append(node)
        self.touched[run] = None

    def judge(
        self, nodes: Iterable[Node], verdict: Verdict, execution: str, note: str = ""
    ) -> None:
        """A Receipt exists: each Request that it applies to has a result, ready or not."""
        for node in list(nodes):
            self.settle(node, Outcome[verdict], RequestStatus(verdict), execution, reason=note)

    def fail(self, node: Node, code: ErrorCode, reason: str) -> None:
        execution = node.shown.execution if node.shown else None
        outcome = Outcome.UNANSWERED if code is ErrorCode.SUPERSEDED else Outcome.ERROR
        self.settle(node, outcome, RequestStatus.ERROR, execution, code, reason)
