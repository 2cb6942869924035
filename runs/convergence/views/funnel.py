"""Each round's numbers, with bars that are in proportion across rounds."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from runs.convergence.models import Status
from runs.convergence.rules.results import Fate, RoundStats
from runs.convergence.types import ConvergenceReport, FindingReport

_PARTS = {"survived": "findings_survived", "open": "findings_undecided", "down": "findings_refuted"}


class Bar(NamedTuple):
    part: str
    start: float
    width: float
    """In per cent of the round with the most Findings."""


class Row(NamedTuple):
    stats: RoundStats
    bars: list[Bar]
    under_way: bool


class Funnel(NamedTuple):
    rows: list[Row]

    @property
    def has_undecided(self) -> bool:
        return any(row.stats.findings_undecided or row.under_way for row in self.rows)


def funnel_of(report: ConvergenceReport) -> Funnel:
    rounds = [RoundStats(**each) for each in report["round_stats"]]
    ended = len(rounds)
    if report["status"] == Status.RUNNING and (latest := _so_far(report, ended + 1)):
        rounds.append(latest)
    widest = max((each.findings_generated for each in rounds), default=0)
    return Funnel([Row(each, list(_bars(each, widest)), each.round > ended) for each in rounds])


def _so_far(report: ConvergenceReport, number: int) -> RoundStats | None:
    raised = [each for each in report["findings"] if each["producers"][-1]["round"] == number]
    if not raised:
        return None
    fates = Counter(_fate_in(each, number) for each in raised)
    votes = [
        vote["vote"]
        for each in raised
        for vote in each["votes"]
        if vote["round"] == number and vote["vote"]
    ]
    undecided = fates[Fate.PENDING] + fates[Fate.UNDECIDED]
    return RoundStats(
        round=number,
        items_input=0,  # Told only when the round ends.
        findings_generated=len(raised),
        findings_survived=fates[Fate.SURVIVED],
        findings_refuted=len(raised) - fates[Fate.SURVIVED] - undecided,
        approval_rate=votes.count("uphold") / len(votes) if votes else None,
        findings_undecided=undecided,
        votes_cast=len(votes),
    )


def _fate_in(finding: FindingReport, number: int) -> Fate:
    """A survivor that is raised again keeps its fate while it waits for this round's votes."""
    waits = finding["fate"] == Fate.SURVIVED and finding["round"] < number
    voted = any(vote["round"] == number for vote in finding["votes"])
    return Fate.PENDING if waits and not voted else Fate(finding["fate"])


def _bars(stats: RoundStats, widest: int) -> Iterator[Bar]:
    start = 0.0
    for part, name in _PARTS.items():
        if width := 100 * getattr(stats, name) / widest:
            yield Bar(part, start, width)
            start += width
