"""One Finding as its page shows it: with its code, and its votes by round."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from runs.convergence.rules.findings import Severity, squeezed
from runs.convergence.rules.panel import Choice
from runs.convergence.rules.results import Fate
from runs.convergence.types import CallReport, FindingReport, VoteReport
from runs.convergence.views.passages import Line, excerpt

MOST_QUOTATIONS = 10
FATES = {
    Fate.SURVIVED: "RED",
    Fate.UNDECIDED: "ERROR",
    Fate.PENDING: "RUNNING",
    Fate.DISMISSED: "BLOCKED",
    Fate.REMEMBERED: "BLOCKED",
    Fate.REFUTED: "BLOCKED",
    Fate.REPLACED: "",
}
"""In the order of the page, each with the state whose colour and shape it borrows."""
_ORDER = {fate: place for place, fate in enumerate(FATES)}


class Poll(NamedTuple):
    round: int
    votes: list[VoteReport]

    @property
    def cast(self) -> int:
        """A failed call is no vote."""
        return sum(each["vote"] is not None for each in self.votes)

    @property
    def upholds(self) -> int:
        return sum(each["vote"] == Choice.UPHOLD for each in self.votes)


class Card(NamedTuple):
    finding: FindingReport
    lines: list[Line]

    @classmethod
    def of(cls, finding: FindingReport, source: Sequence[str]) -> "Card":
        line = finding["place"]["line"]
        return cls(finding, excerpt(source, line if line and line <= len(source) else None))

    @property
    def fate(self) -> Fate:
        return fate_now(self.finding)

    @property
    def tone(self) -> str:
        return FATES[self.fate]

    @property
    def quotations(self) -> list[str]:
        """Those that the marked line does not already show."""
        marked = "".join(squeezed(line.text) for line in self.lines if line.marked)
        unseen = [each for each in self.finding["evidence"] if squeezed(each) not in marked]
        return unseen[:MOST_QUOTATIONS]

    @property
    def data(self) -> str:
        data = self.finding["data"]
        return "" if data in (None, {}) else json.dumps(data, ensure_ascii=False, indent=2)

    @property
    def raisers(self) -> list[CallReport]:
        first = self.finding["round"]
        return [each for each in self.finding["producers"] if each["round"] == first]

    @property
    def polls(self) -> list[Poll]:
        rounds = groupby(self.finding["votes"], lambda vote: vote["round"])
        return [Poll(number, list(votes)) for number, votes in rounds]


def fate_now(finding: FindingReport) -> Fate:
    dismissed_since = finding["dismissal"] and finding["fate"] == Fate.SURVIVED
    return Fate.DISMISSED if dismissed_since else Fate(finding["fate"])


def urgency(finding: FindingReport) -> tuple[int, int]:
    return _ORDER[fate_now(finding)], -Severity(finding["severity"]).rank
