"""Results beside what the Gate makes of them now. A GREEN may no longer hold."""

from collections.abc import Sequence
from typing import NamedTuple

from runs.models import Run
from runs.reports.gate import gate_of
from runs.reports.requests import requests_at
from runs.reports.types import Blocker, Gate, RequestReport, Waiver
from runs.states import RequestStatus as Status
from runs.states import RunStatus

_PASSED = (Status.GREEN, Status.PROVISIONAL)
_MOST_URGENT_FIRST = (
    *(Status.RED, Status.ERROR, Status.DEFERRED, Status.RUNNING, Status.BLOCKED),
    *(Status.BUDGET_EXHAUSTED, Status.STALE, Status.UNREVIEWED, Status.QUEUED),
    *(Status.WAIT_DEPENDENCY, Status.PROVISIONAL, Status.GREEN),
)
VOID = "No longer holds"
URGENCY: dict[str, int] = {group: rank for rank, group in enumerate((VOID, *_MOST_URGENT_FIRST))}


class Standing(NamedTuple):
    report: RequestReport
    objection: Blocker | None
    """What the Gate holds against it, where its own status does not say so."""
    cleared: bool
    """It did not pass in this Run, and its Key has a GREEN Receipt now."""
    waiver: Waiver | None
    """The one by which it passes now, unless that is its own Receipt."""

    @property
    def artifact(self) -> str:
        return artifact_of(self.report["eval"])

    @property
    def void(self) -> bool:
        receipt = self.report["receipt"]
        overruled = self.objection and self.report["status"] in _PASSED
        return bool(overruled or (receipt and receipt["revoked"]))

    @property
    def group(self) -> str:
        """What it is counted and filtered as. A void GREEN is not one of the GREENs."""
        return VOID if self.void else self.report["status"]

    @property
    def now(self) -> str:
        """Its state by the Receipts that exist now."""
        if self.objection and self.objection["status"] == RunStatus.RED:
            return Status.RED
        if self.cleared:
            return Status.GREEN
        return Status.STALE if self.objection or self.void else self.report["status"]

    @property
    def is_waived(self) -> bool:
        receipt = self.report["receipt"]
        return bool(self.waiver or (receipt and receipt["waiver"] and not self.void))

    @property
    def is_stuck(self) -> bool:
        return self.now in (Status.RED, Status.ERROR)

    @property
    def urgency(self) -> tuple[int, bool, bool]:
        receipt = self.report["receipt"]
        marked = self.cleared or self.is_waived or (receipt and receipt["flip"])
        rank = URGENCY[Status.RED if self.objection else self.now]
        return rank, not marked, self.report["reused"]


def standings(requests: list[RequestReport], gate: Gate) -> list[Standing]:
    """Problems and waiting sign-offs first. `gate` has to be that of these Requests."""
    blockers = {blocker["request"]: blocker for blocker in gate["blocking"]}
    waivers = {waiver["request"]: waiver for waiver in gate["waived"]}
    # The Gate of a Run that failed as a whole says nothing about its Requests.
    itemised = None not in blockers or blockers[None]["status"] != RunStatus.ERROR

    def standing(report: RequestReport) -> Standing:
        blocker, passed = blockers.get(report["id"]), report["status"] in _PASSED
        red_now = blocker and blocker["status"] == RunStatus.RED
        newly_red = red_now and report["status"] != Status.RED
        objection = blocker if newly_red or (passed and report["receipt"]) else None
        waiver = waivers.get(report["id"])
        if waiver and report["receipt"] and report["receipt"]["id"] == waiver["receipt"]:
            waiver = None
        return Standing(report, objection, itemised and not (passed or blocker), waiver)

    return sorted(map(standing, requests), key=lambda each: each.urgency)


def standings_at(run: Run, positions: Sequence[int]) -> list[Standing]:
    requests = requests_at(run, positions)
    return standings(requests, gate_of(run, requests))


def artifact_of(eval_id: str) -> str:
    return eval_id.partition("/")[0]
