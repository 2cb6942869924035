"""Issuing, joining, superseding and answering sign-offs."""

from runs.scheduling.machine.events import ClaimChanged, Outcome, Signed
from runs.scheduling.machine.ledger import Ledger
from runs.scheduling.machine.state import Node
from runs.states import ErrorCode, ExecutionState, RequestStatus

LANE_CLOSED = "Its Lane was closed."
NOT_REQUESTED = "Nobody was asked. Use `verify --request-review` when this is ready for people."


def ask(ledger: Ledger, node: Node) -> None:
    """Put a Request whose gates have passed before people."""
    run, work = node.run, node.work
    assert work
    if not run.spec.asks_people:
        ledger.settle(node, Outcome.UNANSWERED, RequestStatus.UNREVIEWED, reason=NOT_REQUESTED)
        return
    if run.spec.lane_closed:
        ledger.fail(node, ErrorCode.SUPERSEDED, LANE_CLOSED)
        return
    rivals = ledger.lanes.with_other_keys(node)
    # Runs are not always opened in the order in which they were submitted.
    for rival in rivals:
        if rival.outcome is Outcome.DEFERRED and rival.run.order > run.order:
            _supersede(ledger, node, by=rival)
            return
    for rival in rivals:
        if rival.run.order < run.order:
            _supersede(ledger, rival, by=node)
    if work.execution is None:
        work.execution, work.request = ledger.new_id(), node.obligation.request
        ledger.announce(work, ExecutionState.WAITING_HUMAN)
    ledger.settle(node, Outcome.DEFERRED, RequestStatus.DEFERRED, work.execution)


def _supersede(ledger: Ledger, node: Node, by: Node) -> None:
    ledger.fail(node, ErrorCode.SUPERSEDED, f"{by.run.spec.run} asks about newer content.")


def cancel(ledger: Ledger, node: Node) -> None:
    """End a waiting sign-off for the whole Lane of a cancelled Run."""
    for peer in ledger.lanes.with_same_key(node):
        if peer.outcome is Outcome.DEFERRED:
            ledger.fail(peer, ErrorCode.CANCELLED, f"{node.run.spec.run} was cancelled.")


def close_lane(ledger: Ledger, lane: str) -> None:
    for node in ledger.lanes.everything_in(lane):
        ledger.fail(node, ErrorCode.SUPERSEDED, LANE_CLOSED)


def change_claim(ledger: Ledger, event: ClaimChanged) -> None:
    work = ledger.works.get(event.work)
    if not work or work.execution != event.execution or work.claimed == event.claimed:
        return
    work.claimed = event.claimed
    for node in work.nodes:
        if node.outcome is Outcome.DEFERRED:
            node.run.claims += 1 if event.claimed else -1
            node.run.idle_since = None
            ledger.touched[node.run] = None


def sign(ledger: Ledger, event: Signed) -> None:
    """The Receipt counts even if it crossed with the withdrawal of its sign-off."""
    if not (work := ledger.works.get(event.work)):
        return
    for node in work.nodes:
        node.run.idle_since = None
    ledger.judge(work.nodes, event.verdict, event.execution)
    if work.execution == event.execution:
        work.execution, work.claimed = None, False
