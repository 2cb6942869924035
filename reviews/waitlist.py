"""The sign-offs that wait for people, as reviews, whoever is looking."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, filterfalse
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from reviews.policy import Person, obstacle
from reviews.signoffs import (
    Approval,
    Holder,
    Signoff,
    askers,
    holders,
    pending_approvals,
    signoff_of,
)
from runs.artifacts.model import HumanProfile, family_of
from runs.models import Claim, Request, Run, Submission
from runs.models.requests import CRITERIA_TEXT, policy_in
from runs.projects.models import Project

MOST_REMEMBERED = 20_000
_OLDEST_FIRST = "execution__started_at", "run__created_at", "position"


@dataclass(frozen=True)
class Filters:
    project: str = ""
    submitter: str = ""
    q: str = ""
    """Words, each of which must be in the Eval's id or title, the Lane or the submitter's name."""

    def on(self, request: str = "") -> Q:
        """`request` is the path from the queried model to its Request, with the final `__`."""
        exact = {"run__project__name": self.project, "run__submitter__username": self.submitter}
        condition = Q(**{request + column: value for column, value in exact.items() if value})
        for word in self.q.split()[:10]:
            own = {f"{request}{column}__icontains": word for column in ("eval", "title")}
            named = Q(lane__name__icontains=word) | Q(submitter__username__icontains=word)
            run = Run.objects.filter(named, pk=OuterRef(f"{request}run"))
            condition &= Q(Exists(run), **own, _connector=Q.OR)
        return condition


NO_FILTERS = Filters()


class Waiting(NamedTuple):
    """A Request that waits, in the few columns that sorting thousands of them takes."""

    request: str
    run: str
    eval: str
    execution: str
    work: str
    project: int
    criteria: str


Terms = tuple[int, HumanProfile]
"""A Project and a policy."""
Asked = tuple[str, str]
"""The ids of a Request and of its Execution. Nothing in their Waiting ever changes."""


class Lineup(NamedTuple):
    reviews: Sequence[Sequence[Waiting]]
    """Oldest first."""
    by_terms: Mapping[Terms, Sequence[int]]
    places: Mapping[str, Sequence[int]]
    """Of the reviews with each Execution, and with each work."""


@lru_cache(maxsize=8)
def _lineup_of(listed: frozenset[Asked]) -> Lineup:
    """Most changes, such as claims, leave the same Requests waiting."""
    reviews = reviews_among([waiting for _, waiting in sorted(_recall(listed))])
    by_criteria, places = defaultdict(list), defaultdict(list)
    for place, members in enumerate(reviews):
        by_criteria[members[0].project, members[0].criteria].append(place)
        for each in members:
            places[each.execution].append(place)
            places[each.work].append(place)
    by_terms: defaultdict[Terms, list[int]] = defaultdict(list)
    for (project, criteria), own in by_criteria.items():
        by_terms[project, policy_in(criteria)] += own
    return Lineup(reviews, dict(by_terms), dict(places))


def _recall(listed: frozenset[Asked]) -> list[tuple[tuple[Any, ...], Waiting]]:
    """Each with what it is sorted by. Only those that are new to this process are read."""
    found = {each: row for each in listed if (row := _remembered.get(each))}
    if unknown := [request for request, _ in listed - found.keys()]:
        columns = "pk", "run", "eval", "execution", "work", "execution__project", CRITERIA_TEXT
        requests = Request.objects.filter(id__among=unknown).exclude(execution=None)
        for *own, since, submitted, position in requests.values_list(*columns, *_OLDEST_FIRST):
            waiting = Waiting._make(own)
            found[waiting.request, waiting.execution] = (since, submitted, position), waiting
        if len(_remembered) > MOST_REMEMBERED + 2 * len(found):
            _remembered.clear()
        _remembered.update(found)
    return list(found.values())


_remembered: dict[Asked, tuple[tuple[Any, ...], Waiting]] = {}


class Waitlist:
    """What waits in some Projects. It is the same for all of `users`, so their Queues share it."""

    def __init__(
        self,
        projects: Mapping[int, Project],
        users: Collection[int],
        filters: Filters = NO_FILTERS,
        most: int | None = None,
    ) -> None:
        """With `most`, it has any so many Requests, in no order."""
        self.projects, self._users = projects, users
        waiting = Request.objects.waiting_for_people(project__in=list(projects))
        asked = waiting.filter(filters.on()).values_list("pk", "execution")
        listed = frozenset(asked[:most] if most else asked)
        self.is_whole = len(listed) != most
        self._lineup = _lineup_of(listed)
        self.reviews = self._lineup.reviews
        self.touched: set[int] = set()
        """The places of those with a claim, an approval or someone barred."""
        self.untouched: dict[Terms, list[int]] = {}
        """The others'. Nearly all of a long queue is here."""
        self.involved: set[int] = set()
        """Those who have a claim or an approval, or are barred."""
        if listed:
            self._sort_out()

    def _sort_out(self) -> None:
        claims = self._claims
        for name in (*claims, *self._pending, *self._barred):
            self.touched.update(self._lineup.places.get(name, ()))
        for terms, places in self._lineup.by_terms.items():
            self.untouched[terms] = list(filterfalse(self.touched.__contains__, places))
        self.involved.update(
            (each.user for held in claims.values() for each in held),
            (each.person.id for pending in self._pending.values() for each in pending),
            *self._barred.values(),
        )

    def viewpoint(self, people: Mapping[int, Person]) -> Hashable:
        """Two people with the same one have the same Queue. `people` is one person, by Project."""
        obstacles = (
            obstacle(policy, people[project], barred=())
            for project, policy in self._lineup.by_terms
            if project in people
        )
        involved = {each.id for each in people.values()} & self.involved
        return frozenset(people), tuple(obstacles), frozenset(involved)

    def signoff(self, waiting: Waiting) -> Signoff:
        return signoff_of(
            policy_in(waiting.criteria),
            self._claims.get(waiting.execution, ()),
            self._pending.get(waiting.work, ()),
            self._barred.get(waiting.work, ()),
        )

    @cached_property
    def _claims(self) -> dict[str, list[Holder]]:
        claims = Claim.objects.held(timezone.now())
        return holders(claims.filter(execution__project__in=list(self.projects)))

    @cached_property
    def _pending(self) -> dict[str, list[Approval]]:
        return pending_approvals(Submission.objects.pending().filter(project__in=self.projects))

    @cached_property
    def _barred(self) -> dict[str, set[int]]:
        """Only these people, and those who have approved something, matter here."""
        forbidding = {pk for pk, project in self.projects.items() if project.forbid_self_approval}
        if not forbidding:
            return {}
        approvers = {each.person.id for pending in self._pending.values() for each in pending}
        works = {each.work for each in chain(*self.reviews) if each.project in forbidding}
        return askers(works, among={*self._users, *approvers})


def reviews_among(waiting: Sequence[Waiting]) -> list[list[Waiting]]:
    """Those of one family in one Run, unless a larger or an earlier review has them all too."""
    reviews: dict[tuple[str, str], list[Waiting]] = defaultdict(list)
    for each in waiting:
        reviews[each.run, family_of(each.eval)].append(each)
    asked = Counter(each.execution for each in waiting)
    joined = {(each.run, family_of(each.eval)) for each in waiting if asked[each.execution] > 1}
    kept: dict[str, tuple[set[str], ...]] = {}
    for name in sorted(filter(joined.__contains__, reviews), key=lambda name: -len(reviews[name])):
        executions = {each.execution for each in reviews[name]}
        if any(map(executions.issubset, kept.get(reviews[name][0].execution, ()))):
            del reviews[name]
            continue
        for execution in executions:
            kept[execution] = (*kept.get(execution, ()), executions)
    return list(reviews.values())
