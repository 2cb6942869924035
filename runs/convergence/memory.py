"""What earlier Convergences and maintainers have said about content that is still the same."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from django.db.models import F, Q, QuerySet

from runs.convergence.models import Convergence, Dismissal, PinnedFinding, Ruling, Status
from runs.convergence.places import Places
from runs.convergence.rules.findings import Finding, Severity, identity
from runs.convergence.rules.items import Item
from runs.convergence.rules.panel import Down, Memory
from runs.convergence.rules.results import Fate

P = TypeVar("P", bound=PinnedFinding)
TRUSTED = Q(execution__receipt__revocation=None) | Q(reopened=True)
"""A maintainer who revokes a Receipt by hand says that its panel was wrong."""
_TELLING = Fate.SURVIVED, Fate.REPLACED, Fate.DISMISSED, Fate.REFUTED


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

    def __init__(self, convergence: Convergence, places: Places) -> None:
        self.dismissals = Dismissals(convergence)
        self._places = places
        self._ids: dict[str, list[str]] = defaultdict(list)
        for item_id, source in places.sources.items():
            self._ids[source].append(item_id)
        self._known: dict[str, dict[str, Finding]] = defaultdict(dict)
        self._standing: dict[str, dict[str, Finding]] = defaultdict(dict)
        self._refuted: dict[str, Ruling] = {}
        self.carried: set[str] = set()
        """The ids of earlier survivors that are put to this one."""

        for item_id, finding, dismissal in self._unchanged(self.dismissals.all):
            self._known[item_id][dismissal.subject] = finding
            if convergence.eval:  # So that each GREEN says which dismissals it rests on.
                self._raise_again(item_id, finding, dismissal)
        if convergence.eval and not convergence.afresh:
            self._recall(convergence)

    def why_down(self, item: Item, finding: Finding) -> Down | None:
        subject = self._places.subject(item.id, finding)
        for dismissal in self.dismissals.covering(subject, finding.severity):
            return Down(Fate.DISMISSED, f"Dismissed by {dismissal.author}: {dismissal.reason}")
        if ruling := self._refuted.get(self._places.allegation(item.id, finding)):
            return Down(Fate.REMEMBERED, f"Refuted in {ruling.convergence_id}: {ruling.reason}")
        return None

    def down_in(self, item: Item) -> Sequence[Finding]:
        return list(self._known[item.id].values())

    def standing_in(self, item: Item) -> list[Finding]:
        """What is raised whatever the producers say. Their missing it must not clear a RED."""
        return list(self._standing[item.id].values())

    def _recall(self, convergence: Convergence) -> None:
        """Unjudged Convergences count too, or an ERROR or a cancellation would be a fresh start."""
        alike = Convergence.objects.filter(
            TRUSTED,
            project=convergence.project_id,
            eval=convergence.eval,
            criteria=convergence.criteria,
        ).exclude(pk=convergence.pk)
        fresh_starts = alike.filter(afresh=True, status=Status.JUDGED)
        since = fresh_starts.values_list("created_at", flat=True).first()
        rulings = Ruling.objects.filter(convergence__in=alike, fate__in=_TELLING)
        rulings = rulings.annotate(began=F("convergence__created_at"))
        seen, upheld = set(), set()
        for item_id, finding, ruling in self._unchanged(self._about_the_items(rulings)):
            if ruling.fate != Fate.REFUTED:
                upheld.add(ruling.subject)
                forgotten = since and vars(ruling)["began"] < since
                if ruling.fate != Fate.REPLACED and ruling.subject not in seen and not forgotten:
                    self._raise_again(item_id, finding, ruling)
                    self.carried.add(identity(item_id, finding))
            elif ruling.subject not in upheld and not convergence.forced:
                self._keep_down(item_id, finding, ruling)
            seen.add(ruling.subject)

    def _raise_again(self, item_id: str, finding: Finding, pinned: PinnedFinding) -> None:
        self._known[item_id][pinned.subject] = self._standing[item_id][pinned.subject] = finding

    def _keep_down(self, item_id: str, finding: Finding, ruling: Ruling) -> None:
        if ruling.files_read.items() <= self._places.files.items():
            self._refuted.setdefault(self._places.allegation(item_id, finding), ruling)
            self._known[item_id].setdefault(ruling.subject, finding)

    def _about_the_items(self, rulings: QuerySet[Ruling]) -> Iterator[Ruling]:
        """For each item, the newest first."""
        return rulings.filter(source__among=list(self._ids)).order_by("-pk").iterator()

    def _unchanged(self, pinned: Iterable[P]) -> Iterator[tuple[str, Finding, P]]:
        for each in pinned:
            for item_id in self._ids.get(each.source, ()):
                finding = Finding.from_json(each.finding)
                if self._places.subject(item_id, finding) == each.subject:
                    yield item_id, finding, each
