"""The sign-offs that wait for people, as reviews, and where one person stands with each."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from reviews.actions import claim
from reviews.policy import Person, Standing, foremost, obstacle
from reviews.signoffs import (
    Approval,
    Holder,
    Signoff,
    acting_in,
    askers,
    holders,
    pending_approvals,
    signoff_of,
)
from runs.artifacts.model import family_of
from runs.errors import Conflict, Forbidden
from runs.lookups import request_for
from runs.models import Claim, Execution, Request, Submission
from runs.models.requests import CRITERIA_TEXT, policy_in
from runs.projects.access import Actor
from runs.projects.models import Project, Role

MOST_COUNTED = 100
_OLDEST_FIRST = "execution__started_at", "run__created_at", "position"


def waiting_signoffs(projects: QuerySet[Project] | list[Project]) -> QuerySet[Request]:
    """Each once, however many Runs joined it, as its oldest open Request. Oldest first."""
    joined = Request.objects.deferred().filter(execution=OuterRef("pk"))
    oldest = joined.order_by("run__created_at", "position").values("pk")[:1]
    waiting = Execution.objects.waiting_for_people().filter(project__in=projects)
    listed = waiting.annotate(request=Subquery(oldest)).values("request")
    return Request.objects.filter(pk__in=listed).order_by("execution__started_at", "eval", "pk")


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


class Entry(NamedTuple):
    """One review."""

    members: Sequence[Waiting]
    standing: Standing
    request: str
    """The one to open."""


class Queue:
    """Each list is oldest first."""

    def __init__(self, actor: Actor, filters: Filters = NO_FILTERS) -> None:
        self.actor, self.filters = actor, filters
        self.projects = actor.projects().in_bulk()

    @property
    def todo(self) -> list[Entry]:
        return self._with(Standing.OPEN)

    @property
    def mine(self) -> list[Entry]:
        return self._with(Standing.CLAIMED)

    @property
    def taken(self) -> list[Entry]:
        """Claimed by others."""
        return self._with(Standing.TAKEN)

    @property
    def elsewhere(self) -> list[Entry]:
        """Waiting for other people. Each entry's `standing` says why."""
        return self._with(Standing.ANSWERED, Standing.OWN_RUN, Standing.NOT_ASKED, Standing.VIEWER)

    def _with(self, *standings: Standing) -> list[Entry]:
        return [each for each in self.entries if each.standing in standings]

    @cached_property
    def entries(self) -> list[Entry]:
        return self._entries(self._waiting.order_by(*_OLDEST_FIRST))

    def count_answerable(self, most: int) -> int:
        """In a long queue, a small part usually has `most` already."""
        if not self.has_a_say:
            return 0
        for size in (most + most // 4, most * 8):
            found = _answerable(self._entries(self._waiting[:size]))
            if found >= most or not self._waiting[size:].exists():
                return min(found, most)
        return min(_answerable(self.entries), most)

    def _entries(self, requests: QuerySet[Request]) -> list[Entry]:
        columns = "pk", "run", "eval", "execution", "work", "execution__project"
        rows = requests.values_list(*columns, CRITERIA_TEXT)
        if not rows:
            return []
        standing_with, entries = self._judge(), []
        for members in reviews_among(map(Waiting._make, rows)):
            first = members[0]
            if len(members) > 1:
                standings = list(map(standing_with, members))
                first = members[standings.index(foremost(standings))]
            entries.append(Entry(members, standing_with(first), first.request))
        return entries

    def _judge(self) -> Callable[[Waiting], Standing]:
        """Nearly all of a long queue is untouched, and then only its policy matters."""
        people, claims, involved = self._people, self._claims, {*self._pending, *self._barred}

        @cache
        def untouched(project: int, criteria: str) -> Standing:
            return obstacle(policy_in(criteria), people[project], barred=()) or Standing.OPEN

        def standing_with(waiting: Waiting) -> Standing:
            if waiting.execution in claims or waiting.work in involved:
                return self.signoff(waiting).standing_of(people[waiting.project])
            return untouched(waiting.project, waiting.criteria)

        return standing_with

    def signoff(self, waiting: Waiting) -> Signoff:
        return signoff_of(
            policy_in(waiting.criteria),
            self._claims.get(waiting.execution, ()),
            self._pending.get(waiting.work, ()),
            self._barred.get(waiting.work, ()),
        )

    @cached_property
    def _people(self) -> dict[int, Person]:
        return acting_in(self.actor, self.projects.values())

    @property
    def has_a_say(self) -> bool:
        return any((each.role or 0) >= Role.MEMBER for each in self._people.values())

    @property
    def _waiting(self) -> QuerySet[Request]:
        waiting = Request.objects.waiting_for_people()
        return waiting.filter(self.filters.on(), execution__project__in=list(self.projects))

    @cached_property
    def _claims(self) -> dict[str, list[Holder]]:
        claims = Claim.objects.held(timezone.now())
        return holders(claims.filter(execution__project__in=list(self.projects)))

    @cached_property
    def _pending(self) -> dict[str, list[Approval]]:
        return pending_approvals(Submission.objects.pending().filter(project__in=self.projects))

    @cached_property
    def _barred(self) -> dict[str, set[int]]:
        """Only this person, and those who have approved something, matter here."""
        forbidding = [pk for pk, project in self.projects.items() if project.forbid_self_approval]
        if not forbidding:
            return {}
        approvers = {each.person.id for pending in self._pending.values() for each in pending}
        waiting = Request.objects.deferred().filter(run__project__in=forbidding)
        return askers(waiting, among={self.actor.user.pk, *approvers})


def queue_count(actor: Actor) -> int:
    """The reviews that this person has claimed or could. Every page asks, so it stops at 100."""
    return Queue(actor).count_answerable(MOST_COUNTED)


def claim_next(
    actor: Actor, filters: Filters = NO_FILTERS, skipping: Collection[str] = ()
) -> str | None:
    """Claim the oldest review that is free, and return the id of its Request."""
    queue = Queue(actor, filters)
    if not queue.has_a_say:
        raise Forbidden("Only a member of a Project may sign off.")
    for entry in queue.todo:
        if not any(each.request in skipping for each in entry.members):
            actor.require_signer(queue.projects[entry.members[0].project])
            with suppress(Conflict, Forbidden):  # Things have moved on since the queue was read.
                claim(actor, request_for(actor, entry.request))
                return entry.request
    return None


def _answerable(entries: Iterable[Entry]) -> int:
    return sum(each.standing.may_answer for each in entries)


def reviews_among(waiting: Iterable[Waiting]) -> list[list[Waiting]]:
    """Those of one family in one Run, unless a larger or an earlier review has them all too."""
    reviews: dict[tuple[str, str], list[Waiting]] = defaultdict(list)
    for each in waiting:
        reviews[each.run, family_of(each.eval)].append(each)
    kept: dict[str, tuple[set[str], ...]] = {}
    for name in sorted(reviews, key=lambda name: -len(reviews[name])):
        executions = {each.execution for each in reviews[name]}
        if any(map(executions.issubset, kept.get(reviews[name][0].execution, ()))):
            del reviews[name]
            continue
        for execution in executions:
            kept[execution] = (*kept.get(execution, ()), executions)
    return list(reviews.values())
