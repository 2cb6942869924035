"""The sign-offs that wait for people, as reviews, and where one person stands with each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
from django.db.models import OuterRef, Q, QuerySet, Subquery, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from reviews.actions import claim
from reviews.policy import Standing, foremost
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
from runs.artifacts.model import HumanProfile, family_of
from runs.errors import Conflict, Forbidden
from runs.lookups import request_for
from runs.models import Claim, Execution, Request, Submission
from runs.projects.access import Actor
from runs.projects.models import Project, Role

_policy_in = msgspec.json.Decoder(HumanProfile).decode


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
        people = acting_in(self.actor, self.projects.values())
        entries = []
        for members in _reviews(self._waiting):
            person = people[members[0].project]
            standings = [self.signoff(each).standing_of(person) for each in members]
            standing = foremost(standings)
            entries.append(Entry(members, standing, members[standings.index(standing)].request))
        return entries

    def signoff(self, waiting: Waiting) -> Signoff:
        return signoff_of(
            _policy_in(waiting.criteria),
            self._claims.get(waiting.execution, ()),
            self._pending.get(waiting.work, ()),
            self._barred.get(waiting.work, ()),
        )

    @cached_property
    def _waiting(self) -> list[Waiting]:
        requests = Request.objects.waiting_for_people().filter(
            self.filters.on(), execution__project__in=list(self.projects)
        )
        rows = requests.order_by("execution__started_at", "run__created_at", "position")
        columns = "pk", "run", "eval", "execution", "work", "execution__project"
        return list(map(Waiting._make, rows.values_list(*columns, Cast("criteria", TextField()))))

    @cached_property
    def _claims(self) -> dict[str, list[Holder]]:
        claims = Claim.objects.held(timezone.now())
        return holders(claims.filter(execution__project__in=list(self.projects)))

    @cached_property
    def _pending(self) -> dict[str, list[Approval]]:
        return pending_approvals(Submission.objects.pending().filter(project__in=self.projects))

    @cached_property
    def _barred(self) -> dict[str, set[int]]:
        forbidding = {pk for pk, project in self.projects.items() if project.forbid_self_approval}
        return askers({each.work for each in self._waiting if each.project in forbidding})


def queue_count(actor: Actor) -> int:
    """The reviews that this person has claimed, or could."""
    return sum(each.standing.may_answer for each in Queue(actor).entries)


def claim_next(
    actor: Actor, filters: Filters = NO_FILTERS, skipping: Collection[str] = ()
) -> str | None:
    """Claim the oldest review that is free, and return the id of its Request."""
    queue = Queue(actor, filters)
    if max(actor.roles_in(queue.projects.values()).values(), default=0) < Role.MEMBER:
        raise Forbidden("Only a member of a Project may sign off.")
    for entry in queue.todo:
        if not any(each.request in skipping for each in entry.members):
            actor.require_signer(queue.projects[entry.members[0].project])
            with suppress(Conflict, Forbidden):  # Things have moved on since the queue was read.
                claim(actor, request_for(actor, entry.request))
                return entry.request
    return None


def _reviews(waiting: Iterable[Waiting]) -> Iterator[list[Waiting]]:
    """Those of one family in one Run, unless another Run's review has all of them too."""
    reviews: dict[tuple[str, str], list[Waiting]] = defaultdict(list)
    for each in waiting:
        reviews[each.run, family_of(each.eval)].append(each)
    listed: dict[str, list[set[str]]] = defaultdict(list)
    covered = set()
    # Among equals the oldest Run's comes first, and stays.
    for name, members in sorted(reviews.items(), key=lambda review: -len(review[1])):
        executions = {each.execution for each in members}
        if any(executions <= other for other in listed[members[0].execution]):
            covered.add(name)
        else:
            for execution in executions:
                listed[execution].append(executions)
    return (members for name, members in reviews.items() if name not in covered)
