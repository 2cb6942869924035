"""Results beside what the Gate makes of them now. A GREEN may no longer hold."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q

from runs.models import Receipt, Request, Run
from runs.reports.types import Blocker, Gate, RequestReport
from runs.states import RequestStatus as Status
from runs.states import RunStatus, Verdict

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


def overturned(runs: Iterable[Run]) -> set[str]:
    """Those that ended GREEN and whose Gate is not GREEN now, at less cost than every Gate."""
    green = {run.id: run.project_id for run in runs if run.status == RunStatus.GREEN}
    receipts = Receipt.objects.filter(project__in=set(green.values()))
    objections = receipts.filter(Q(flip=True, verdict=Verdict.RED) | Q(revocation__isnull=False))
    if not objections.exists():
        return set()
    same_key = Q(project=OuterRef("project"), key=OuterRef("key"))
    newer = Receipt.objects.filter(same_key, pk__gt=OuterRef("pk"))
    holding = objections.exclude(key="").exclude(Exists(newer))
    void = receipts.filter(Exists(holding.filter(same_key))) | objections.filter(key="")
    ids = set(void.values_list("pk", flat=True))
    judged = Request.objects.filter(run__in=green, execution__receipt__in=void.values("pk"))
    reusing = Run.objects.filter(pk__in=green).values_list("id", "reused")
    return {
        *judged.values_list("run", flat=True),
        *(run_id for run_id, reused in reusing if not ids.isdisjoint(reused)),
    }
