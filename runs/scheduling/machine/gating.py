"""How one Request's outcome reaches those that depend on it."""

from runs.scheduling.machine.events import Outcome
from runs.scheduling.machine.ledger import Ledger
from runs.scheduling.machine.state import Flow, Node
from runs.states import RequestStatus

_PASSING = (Outcome.GREEN, Outcome.DEFERRED, Outcome.UNANSWERED)
_FAILED, _UNJUDGED = " did not pass.", " has no verdict."


def yield_to_upstream(ledger: Ledger, node: Node) -> None:
    """End a Request with no result of its own whose gates can no longer pass."""
    if node.upstream is Flow.FAILED and node.outcome in (None, Outcome.DEFERRED, Outcome.STUCK):
        reason = node.culprit + _FAILED
        ledger.settle(node, Outcome.BLOCKED, RequestStatus.BLOCKED, reason=reason)
    elif node.upstream is Flow.STUCK and node.outcome in (None, Outcome.DEFERRED):
        reason = node.culprit + _UNJUDGED
        ledger.settle(node, Outcome.STUCK, RequestStatus.WAIT_DEPENDENCY, reason=reason)


def culprit_in(reason: str) -> str:
    """The Eval that held back a Request which ended for this reason."""
    return reason.removesuffix(_FAILED).removesuffix(_UNJUDGED)


def pass_on(ledger: Ledger, node: Node) -> None:
    if node.outcome is Outcome.ERROR and not node.human:
        for signoff in node.run.signoffs.get(node.artifact, ()):
            _hold_back(ledger, signoff, Flow.FAILED, node.obligation.eval)
    flow = _flow(node)
    if flow <= node.flow:
        return
    node.flow = flow
    culprit = node.culprit if node.upstream is flow else node.obligation.eval
    for dependent in node.dependents:
        if flow is Flow.PASSED:
            dependent.unpassed -= 1
            if dependent.ready:
                ledger.changed.append(dependent)
        else:
            _hold_back(ledger, dependent, flow, culprit)


def _hold_back(ledger: Ledger, node: Node, flow: Flow, culprit: str) -> None:
    if flow > node.upstream:
        node.upstream, node.culprit = flow, culprit
        ledger.changed.append(node)


def _flow(node: Node) -> Flow:
    """A reused GREEN passes only when its own gates do, so a RED reaches all that is behind it."""
    if node.upstream is Flow.FAILED or node.outcome in (Outcome.RED, Outcome.BLOCKED):
        return Flow.FAILED
    if node.outcome is Outcome.ERROR:
        return Flow.FAILED if node.run.spec.speculate else Flow.STUCK
    if node.upstream is Flow.STUCK or node.outcome is Outcome.UNMET:
        return Flow.STUCK
    return Flow.PASSED if node.ready and node.outcome in _PASSING else Flow.PENDING
