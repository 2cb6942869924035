"""What earlier Convergences and maintainers have said about content that is still the same."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from django.db.models import Q, QuerySet

from runs.convergence.models import Claim, Convergence, Dismissal, Ruling
from runs.convergence.places import Places
from runs.convergence.rules.findings import Finding, Severity, identity
from runs.convergence.rules.items import Item
from runs.convergence.rules.panel import Down, Memory
from runs.convergence.rules.results import Fate
from runs.database import batches

C = TypeVar("C", bound=Claim)
TRUSTED = Q(execution__receipt__revocation=None) | Q(reopened=True)
"""A maintainer who revokes a Receipt by hand says that its panel was wrong."""


class Past(NamedTuple):
    previous: Convergence | None = None
    """The last that judged the same Eval by the same criteria."""
    keeps_refutations: bool = False
    keeps_survivors: bool = False


class Dismissals:
    """Those that stand, for one Eval or for the items that are no Eval's."""

    def __init__(self, convergence: Convergence) -> None:
        standing = Dismissal.objects.binding(convergence).select_related("author")
        self.all = list(standing.order_by("-pk"))
        self._by_subject: dict[str, list[Dismissal]] = defaultdict(list)
        for dismissal in self.all:
            for subject in dismissal.subjects:
                self._by_subject[subject].append(dismissal)

    def covering(self, subject: str, severity: str) -> list[Dismissal]:
        """To dismiss a Finding says nothing of the same words at a graver severity."""
        same = self._by_subject.get(subject, ())
        return [each for each in same if Severity(each.severity).reaches(Severity(severity))]


class Recollection(Memory):
    """Reads the database when it is made, and never again."""

    def __init__(self, convergence: Convergence, places: Places, past: Past) -> None:
        self.dismissals = Dismissals(convergence)
        self._places = places
        self._ids: dict[str, list[str]] = defaultdict(list)
        for item_id, source in places.sources.items():
            self._ids[source].append(item_id)
        self._known: dict[str, dict[str, Finding]] = defaultdict(dict)
        self._standing: dict[str, dict[str, Finding]] = defaultdict(dict)
        self._refuted: dict[str, Ruling] = {}
        self.carried: set[str] = set()
        """The ids of the previous Convergence's survivors that are put to this one."""

        for item_id, finding, dismissal in self._unchanged(self.dismissals.all):
            self._known[item_id][dismissal.subject] = finding
            if convergence.eval:  # So that each GREEN says which dismissals it rests on.
                self._standing[item_id][dismissal.subject] = finding
        if past.previous and past.keeps_survivors:
            self._carry(past.previous)
        if past.keeps_refutations:
            self._recall_refutations(convergence)

    def why_down(self, item: Item, finding: Finding) -> Down | None:
        subject = self._places.subject(item.id, finding)
        for dismissal in self.dismissals.covering(subject, finding.severity):
            return Down(Fate.DISMISSED, f"Dismissed by {dismissal.author}: {dismissal.reason}")
        if ruling := self._refuted.get(self._places.claim(item.id, finding)):
            return Down(Fate.REMEMBERED, f"Refuted in {ruling.convergence_id}: {ruling.reason}")
        return None

    def down_in(self, item: Item) -> Sequence[Finding]:
        return list(self._known[item.id].values())

    def standing_in(self, item: Item) -> list[Finding]:
        """What is raised whatever the producers say. Their missing it must not clear a RED."""
        return list(self._standing[item.id].values())

    def _carry(self, previous: Convergence) -> None:
        rulings = previous.rulings.filter(fate__in=(Fate.SURVIVED, Fate.DISMISSED)).order_by("pk")
        for item_id, finding, ruling in self._unchanged(rulings):
            self._known[item_id][ruling.subject] = finding
            self._standing[item_id][ruling.subject] = finding
            self.carried.add(identity(item_id, finding))

    def _recall_refutations(self, convergence: Convergence) -> None:
        alike = Convergence.objects.filter(
            TRUSTED,
            project=convergence.project_id,
            eval=convergence.eval,
            criteria=convergence.criteria,
        )
        voted = Ruling.objects.filter(
            convergence__in=alike, fate__in=(Fate.REFUTED, Fate.SURVIVED, Fate.REPLACED)
        )
        newest: dict[str, tuple[str, Finding, Ruling]] = {}
        for item_id, finding, ruling in self._unchanged(self._about_the_items(voted)):
            newest.setdefault(self._places.claim(item_id, finding), (item_id, finding, ruling))
        for claim, (item_id, finding, ruling) in newest.items():
            grounds_hold = ruling.files_read.items() <= self._places.files.items()
            if ruling.fate == Fate.REFUTED and grounds_hold:
                self._refuted[claim] = ruling
                self._known[item_id].setdefault(ruling.subject, finding)

    def _about_the_items(self, rulings: QuerySet[Ruling]) -> Iterator[Ruling]:
        """For each item, the newest first."""
        for sources in batches(self._ids):
            yield from rulings.filter(source__in=sources).order_by("-pk").iterator()

    def _unchanged(self, claims: Iterable[C]) -> Iterator[tuple[str, Finding, C]]:
        for each in claims:
            for item_id in self._ids.get(each.source, ()):
                finding = Finding.from_json(each.finding)
                if self._places.subject(item_id, finding) == each.subject:
                    yield item_id, finding, each
