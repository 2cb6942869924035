"""The objects that the API returns and that pages show."""

from datetime import datetime
from typing import Any

from typing_extensions import TypedDict

from runs.convergence.models import Status
from runs.convergence.rules.findings import Severity
from runs.convergence.rules.results import Fate, Outcome
from runs.reports.types import Spending


class Place(TypedDict):
    file: str
    line: int | None


class CallReport(TypedDict):
    """`number` is that of its transcript. It is null for a call that was never sent."""

    call: str
    number: int | None
    round: int
    model: str


class VoteReport(CallReport):
    """`vote` is null if the call failed, and `reason` then says why."""

    seat: int
    vote: str | None
    reason: str


class FailureReport(CallReport):
    role: str
    item: str
    code: str
    message: str


class DismissalReport(TypedDict):
    author: str
    reason: str
    created_at: datetime


class FindingWords(TypedDict):
    id: str
    kind: str
    severity: Severity
    title: str
    detail: str
    location: Place | None
    evidence: list[str]
    data: Any


class FindingReport(FindingWords):
    """`location` is as its producer wrote it. `shown_in` is the item that this points into, or
    else its source, and `place` is the same spot as a path in the Snapshot.

    `dismissal` is the one that stands now, whatever its `fate` was then.
    """

    item: str
    shown_in: str
    place: Place
    round: int
    fate: Fate
    producers: list[CallReport]
    doubts: list[str]
    votes: list[VoteReport]
    replaced_by: str | None
    note: str
    dismissal: DismissalReport | None


class Survivor(FindingWords):
    """Here `location` has a path in the Snapshot. `convergence` is where it survived."""

    convergence: str


class RoundReport(TypedDict):
    round: int
    items_input: int
    findings_generated: int
    findings_survived: int
    findings_refuted: int
    approval_rate: float | None
    findings_undecided: int
    findings_reported: int
    votes_cast: int


class ConvergenceSummary(TypedDict):
    """Unless `status` is JUDGED, a lack of survivors means nothing. The Eval's four are null
    for a Convergence on other items."""

    convergence: str
    project: str
    status: Status
    outcome: Outcome | None
    error_code: str | None
    reason: str
    submitter: str
    eval: str | None
    run: str | None
    request: str | None
    red_at: Severity | None
    item_count: int
    rounds: int
    survivors: int
    revision: int
    created_at: datetime
    ended_at: datetime | None
    url: str


class ConvergenceReport(ConvergenceSummary):
    settings: dict[str, Any]
    converged: bool
    surviving_findings: list[FindingReport]
    findings: list[FindingReport]
    fixed: list[Survivor]
    not_examined: list[str]
    surviving_items: list[Any]
    round_stats: list[RoundReport]
    failures: list[FailureReport]
    calls: int
    cost: Spending
