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
    if run.lane_closed:
        ledger.fail(node, ErrorCode.SUPERSEDED, LANE_CLOSED)
        return
    if not run.spec.asks_people:
        ledger.settle(node, Outcome.UNANSWERED, RequestStatus.UNREVIEWED, reason=NOT_REQUESTED)
        return
    peers = _lane_peers(ledger, node)
    if peers and next(iter(peers)).work is not work:
        # Runs do not always reach a sign-off in the order in which they were submitted.
        newest = max([node, *peers], key=lambda each: each.run.spec.submitted)
        reason = f"{newest.run.spec.run} asks about newer content."
        for outdated in list(peers) if newest is node else [node]:
            ledger.fail(outdated, ErrorCode.SUPERSEDED, reason)
        if newest is not node:
            return
    if work.execution is None:
        work.execution, work.request = ledger.new_id(), node.obligation.request
        ledger.announce(work, ExecutionState.WAITING_HUMAN)
    ledger.settle(node, Outcome.DEFERRED, RequestStatus.DEFERRED, work.execution)


def cancel(ledger: Ledger, node: Node) -> None:
    """End a waiting sign-off for the whole Lane of a cancelled Run."""
    for peer in list(_lane_peers(ledger, node)):
        ledger.fail(peer, ErrorCode.CANCELLED, f"{node.run.spec.run} was cancelled.")


def close_lane(ledger: Ledger, lane: str) -> None:
    for node in [node for peers in ledger.asked.get(lane, {}).values() for node in peers]:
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
    if work := ledger.works.get(event.work):
        ledger.judge(work, event.verdict, event.execution)
        if work.execution == event.execution:
            work.execution, work.claimed = None, False


def _lane_peers(ledger: Ledger, node: Node) -> dict[Node, None]:
    lane = ledger.asked.get(node.run.spec.lane)
    return lane.get(node.obligation.eval, {}) if lane else {}
