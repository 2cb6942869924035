"""The sign-offs that wait for people, as reviews, whoever is looking."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Q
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
from runs.models import Claim, Request, Submission
from runs.models.requests import CRITERIA_TEXT, policy_in
from runs.projects.models import Project

_OLDEST_FIRST = "execution__started_at", "run__created_at", "position"


@dataclass(frozen=True)
class Filters:
    project: str = ""
    submitter: str = ""
    q: str = ""
    """Words, each of which must be in the Eval's id or title, the Lane or the submitter's name."""

    def on(self, request: str = "") -> Q:
        """`request` is the path from the queried model to its Request, with the final `__`."""
        searched = "eval", "title", "run__lane__name", "run__submitter__username"
        exact = {"run__project__name": self.project, "run__submitter__username": self.submitter}
        condition = Q(**{request + column: value for column, value in exact.items() if value})
        for word in self.q.split()[:10]:
            anywhere = {f"{request}{column}__icontains": word for column in searched}
            condition &= Q(**anywhere, _connector=Q.OR)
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
        waiting = Request.objects.waiting_for_people()
        waiting = waiting.filter(filters.on(), execution__project__in=list(projects))
        columns = "pk", "run", "eval", "execution", "work", "execution__project", CRITERIA_TEXT
        read = waiting.values_list(*columns)
        rows = list(map(Waiting._make, read[:most] if most else read.order_by(*_OLDEST_FIRST)))
        self.is_whole = len(rows) != most
        self.reviews = reviews_among(rows)
        self.touched: list[int] = []
        """The places of those with a claim, an approval or someone barred."""
        self.untouched: dict[tuple[int, HumanProfile], list[int]] = {}
        """The others', by Project and policy. Nearly all of a long queue is here."""
        self.involved: set[int] = set()
        """Those who have a claim or an approval, or are barred."""
        self._policies: set[tuple[int, HumanProfile]] = set()
        if rows:
            self._sort_out(rows)

    def _sort_out(self, rows: Iterable[Waiting]) -> None:
        claims, works = self._claims, {*self._pending, *self._barred}
        touched = {
            each.execution for each in rows if each.execution in claims or each.work in works
        }
        by_criteria = defaultdict(list)
        for place, members in enumerate(self.reviews):
            first = members[0]
            if first.execution in touched or (
                len(members) > 1 and any(each.execution in touched for each in members)
            ):
                self.touched.append(place)
                self._policies.add((first.project, policy_in(first.criteria)))
            else:
                by_criteria[first.project, first.criteria].append(place)
        for (project, criteria), places in by_criteria.items():
            self.untouched.setdefault((project, policy_in(criteria)), []).extend(places)
        self._policies.update(self.untouched)
        self.involved.update(
            (each.user for held in claims.values() for each in held),
            (each.person.id for pending in self._pending.values() for each in pending),
            *self._barred.values(),
        )

    def viewpoint(self, people: Mapping[int, Person]) -> Hashable:
        """Two people with the same one have the same Queue. `people` is one person, by Project."""
        obstacles = (
            obstacle(policy, people[project], barred=())
            for project, policy in self._policies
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
        forbidding = [pk for pk, project in self.projects.items() if project.forbid_self_approval]
        if not forbidding:
            return {}
        approvers = {each.person.id for pending in self._pending.values() for each in pending}
        waiting = Request.objects.deferred().filter(run__project__in=forbidding)
        return askers(waiting, among={*self._users, *approvers})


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
