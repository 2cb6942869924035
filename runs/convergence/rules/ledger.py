"""Every Finding of one Convergence. A survivor can leave only by what is written here."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from runs.convergence.rules.doubts import Sources
from runs.convergence.rules.findings import Finding, allegation, can_refine, identity, merged
from runs.convergence.rules.panel import ProducerAsk
from runs.convergence.rules.results import Ballot, Fate, Producer, Record

_UPHELD = (Fate.SURVIVED, Fate.REPLACED)
Report = tuple[ProducerAsk, Finding]


@dataclass(frozen=True)
class Motion:
    """What one round's adversaries are asked about a Finding."""

    id: str
    item: str
    finding: Finding
    doubts: tuple[str, ...]
    refines: tuple[str, ...]

    @property
    def allegation(self) -> str:
        return allegation(self.item, self.finding)


class Ledger:
    def __init__(self, sources: Sources) -> None:
        self.records: dict[str, Record] = {}
        self._sources = sources
        self._refuted: set[str] = set()

    def survivors(self) -> list[Record]:
        return [record for record in self.records.values() if record.fate is Fate.SURVIVED]

    def was_refuted(self, motion: Motion) -> bool:
        return motion.allegation in self._refuted

    def enter(self, reports: Iterable[Report]) -> list[Motion]:
        """Merge what a round's producers reported."""
        duplicates: dict[str, list[Report]] = defaultdict(list)
        for ask, finding in reports:
            duplicates[identity(ask.item.id, finding)].append((ask, finding))
        return [self._motion(finding_id, each) for finding_id, each in duplicates.items()]

    def add_votes(self, motion: Motion, ballots: Iterable[Ballot]) -> None:
        record = self.records[motion.id]
        self.records[motion.id] = replace(record, votes=(*record.votes, *ballots))

    def settle(self, motion: Motion, fate: Fate, note: str = "") -> None:
        record = self.records[motion.id]
        if fate is Fate.REFUTED:
            self._refuted.add(motion.allegation)
        # What was upheld is undone neither by an outage nor by the fall of a graver version.
        if record.fate in _UPHELD and fate is Fate.UNDECIDED:
            return
        if (
            record.fate in _UPHELD
            and fate is not Fate.SURVIVED
            and motion.allegation != record.allegation
        ):
            note = f"It was raised again as {motion.finding.severity}, and only that fell."
            self.records[motion.id] = replace(record, note=note)
            return
        self.records[motion.id] = replace(
            record,
            finding=motion.finding,
            doubts=motion.doubts,
            fate=fate,
            replaced_by=None,
            note=note,
        )

    def close_round(self, survived: Iterable[Motion]) -> None:
        """Refinements take their originals' places, and give them back if they fall."""
        for record in list(self.records.values()):
            if record.replaced_by and self.records[record.replaced_by].fate not in _UPHELD:
                self.records[record.id] = replace(record, fate=Fate.SURVIVED, replaced_by=None)
        for motion in survived:
            for original in (self.records[each] for each in motion.refines):
                if _may_replace(self.records[motion.id], original):
                    replaced = replace(original, fate=Fate.REPLACED, replaced_by=motion.id)
                    self.records[original.id] = replaced

    def _motion(self, finding_id: str, reports: Sequence[Report]) -> Motion:
        first, _ = reports[0]
        item, finding = first.item.id, merged([finding for _, finding in reports])
        known = self.records.get(finding_id)
        # No producer can weaken a survivor, or spoil its evidence, by repeating it.
        if known and known.fate in _UPHELD and known.finding.severity.reaches(finding.severity):
            finding = known.finding
        doubts = self._sources.doubts(item, finding)
        record = known or Record(finding_id, item, finding, first.round, doubts=doubts)
        producers = dict.fromkeys(Producer(ask.id, ask.round, ask.model) for ask, _ in reports)
        self.records[finding_id] = replace(record, producers=(*record.producers, *producers))
        refines = dict.fromkeys(
            ask.survivor.id
            for ask, reported in reports
            if ask.survivor and reported.refines == ask.survivor.id != finding_id
        )
        return Motion(finding_id, item, finding, doubts, tuple(refines))


def _may_replace(refined: Record, original: Record) -> bool:
    both_stand = refined.fate is original.fate is Fate.SURVIVED
    return both_stand and can_refine(refined.finding, original.finding)
