"""What a Convergence has found, while it runs and once it has ended."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from runs.convergence.rules.findings import Finding, Severity, allegation


class Outcome(StrEnum):
    EMPTY = "empty"
    NO_FINDINGS = "no_findings"
    ALL_REFUTED = "all_refuted"
    STABLE = "stable"
    MAX_ROUNDS = "max_rounds"
    UNDECIDED = "undecided"
    BUDGET = "budget"
    CANCELLED = "cancelled"

    @property
    def judged(self) -> bool:
        """If not, the lack of a survivor means nothing."""
        return self not in (Outcome.UNDECIDED, Outcome.BUDGET, Outcome.CANCELLED)


class Fate(StrEnum):
    PENDING = "pending"
    """Its first vote is under way. No Finding ends so."""
    SURVIVED = "survived"
    REFUTED = "refuted"
    REPLACED = "replaced"
    UNDECIDED = "undecided"
    REMEMBERED = "remembered"
    """An earlier Convergence refuted it."""
    DISMISSED = "dismissed"


class Producer(NamedTuple):
    """One answer that held a Finding."""

    call: str
    """The id of the ask."""
    round: int
    model: str


class Ballot(NamedTuple):
    """What came of asking one adversary."""

    call: str
    round: int
    seat: int
    model: str
    vote: str | None
    """`uphold`, `refute`, or None if the call failed."""
    reason: str
    """The adversary's, or why the call failed."""


class FailedCall(NamedTuple):
    call: str
    role: str
    round: int
    item: str
    model: str
    code: str
    message: str


class RoundStats(NamedTuple):
    round: int
    items_input: int
    findings_generated: int
    """After merging."""
    findings_survived: int
    findings_refuted: int
    """Those that were down already are among them."""
    approval_rate: float | None
    """Upholds over votes cast. None if no vote was cast."""
    findings_undecided: int = 0
    findings_reported: int = 0
    """Before merging."""
    votes_cast: int = 0


@dataclass(frozen=True)
class Record:
    """One Finding, and all that happened to it."""

    id: str
    item: str
    """The id of its source item."""
    finding: Finding
    round: int
    """In which it was first raised."""
    fate: Fate = Fate.PENDING
    producers: tuple[Producer, ...] = ()
    doubts: tuple[str, ...] = ()
    """Its location and quotations that are not in the source, as sentences."""
    votes: tuple[Ballot, ...] = ()
    replaced_by: str | None = None
    note: str = ""
    """What its votes do not explain, such as why it is remembered or dismissed."""

    @property
    def allegation(self) -> str:
        return allegation(self.item, self.finding)

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            **self.finding.as_json(),
            "item": self.item,
            "round": self.round,
            "fate": self.fate.value,
            "producers": [producer._asdict() for producer in self.producers],
            "doubts": list(self.doubts),
            "votes": [ballot._asdict() for ballot in self.votes],
            "replaced_by": self.replaced_by,
            "note": self.note,
        }


@dataclass(frozen=True)
class Result:
    """Only `outcome` and `surviving_findings` may decide a verdict or an exit code."""

    outcome: Outcome | None = None
    """None while it runs."""
    reason: str = ""
    """Why it was not judged."""
    findings: tuple[Record, ...] = ()
    """Each Finding once, in the order raised."""
    round_stats: tuple[RoundStats, ...] = ()
    surviving_items: tuple[Any, ...] = ()
    """What the last round examined, or with `max_rounds` what the next one would have."""
    failures: tuple[FailedCall, ...] = ()
    calls: int = 0

    @property
    def rounds(self) -> int:
        return len(self.round_stats)

    @property
    def converged(self) -> bool:
        return self.outcome in (Outcome.EMPTY, Outcome.ALL_REFUTED, Outcome.STABLE)

    @property
    def judged(self) -> bool:
        return self.outcome is not None and self.outcome.judged

    @property
    def surviving_findings(self) -> list[Record]:
        """The gravest first."""
        survivors = (record for record in self.findings if record.fate is Fate.SURVIVED)
        return sorted(survivors, key=lambda record: -record.finding.severity.rank)

    def survivors_at(self, severity: Severity) -> list[Record]:
        """Those that are at least this grave."""
        return [each for each in self.surviving_findings if each.finding.severity.reaches(severity)]

    def ended(self, outcome: Outcome, reason: str = "") -> "Result":
        findings = tuple(
            replace(record, fate=Fate.UNDECIDED) if record.fate is Fate.PENDING else record
            for record in self.findings
        )
        return replace(self, outcome=outcome, reason=reason, findings=findings)

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome.value if self.outcome else None,
            "reason": self.reason,
            "surviving_findings": [record.as_json() for record in self.surviving_findings],
            "findings": [record.as_json() for record in self.findings],
            "surviving_items": list(self.surviving_items),
            "rounds": self.rounds,
            "converged": self.converged,
            "round_stats": [stats._asdict() for stats in self.round_stats],
            "failures": [failure._asdict() for failure in self.failures],
            "calls": self.calls,
        }
