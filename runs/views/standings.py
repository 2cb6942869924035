"""A Request's result beside what the Gate makes of it now. A GREEN may no longer hold."""

from typing import NamedTuple

from runs.reports.types import Blocker, Gate, RequestReport
from runs.states import RequestStatus as Status
from runs.states import RunStatus

_PASSED = (Status.GREEN, Status.PROVISIONAL)
_MOST_URGENT_FIRST = (
    *(Status.RED, Status.ERROR, Status.DEFERRED, Status.RUNNING, Status.BLOCKED),
    *(Status.BUDGET_EXHAUSTED, Status.STALE, Status.UNREVIEWED, Status.QUEUED),
    *(Status.WAIT_DEPENDENCY, Status.PROVISIONAL, Status.GREEN),
)
URGENCY = {status: rank for rank, status in enumerate(_MOST_URGENT_FIRST)}


class Standing(NamedTuple):
    report: RequestReport
    objection: Blocker | None
    """What the Gate holds against it, where its own status does not say so."""
    cleared: bool
    """It did not pass in this Run, and its Key has a GREEN Receipt now."""

    @property
    def void(self) -> bool:
        receipt = self.report["receipt"]
        overruled = self.objection and self.report["status"] in _PASSED
        return bool(overruled or (receipt and receipt["revoked"]))

    @property
    def urgency(self) -> tuple[int, bool, bool]:
        receipt = self.report["receipt"]
        rank = URGENCY[Status.RED if self.objection else self.report["status"]]
        return rank, not (receipt and receipt["flip"]), self.report["reused"]


def standings(requests: list[RequestReport], gate: Gate) -> list[Standing]:
    """Problems and waiting sign-offs first. `gate` has to be that of these Requests."""
    blockers = {blocker["request"]: blocker for blocker in gate["blocking"]}
    # The Gate of a Run that failed as a whole says nothing about its Requests.
    itemised = None not in blockers or blockers[None]["status"] != RunStatus.ERROR

    def standing(report: RequestReport) -> Standing:
        blocker, passed = blockers.get(report["id"]), report["status"] in _PASSED
        red_now = blocker and blocker["status"] == RunStatus.RED
        newly_red = red_now and report["status"] != Status.RED
        objection = blocker if newly_red or (passed and report["receipt"]) else None
        return Standing(report, objection, cleared=itemised and not (passed or blocker))

    return sorted(map(standing, requests), key=lambda each: each.urgency)
