"""Where one person stands with each review that waits."""

import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple, Self

from django.db.models import OuterRef, Q, QuerySet, Subquery

from reviews.actions import claim
from reviews.policy import Person, Standing, foremost, obstacle
from reviews.signoffs import acting_in
from reviews.waitlist import NO_FILTERS, Filters, Waiting, Waitlist
from runs.errors import Conflict, Forbidden
from runs.lookups import request_for
from runs.models import Request
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.states import RequestStatus

MOST_COUNTED = 100
_choosing = threading.Lock()
"""Only for speed: people who ask at once would all try the same review, and then the next."""


def waiting_signoffs(projects: list[Project]) -> QuerySet[Request]:
    """Each once, however many Runs joined it, as its oldest open Request. Oldest first."""
    # Not a filter, or PostgreSQL may read the whole index of deferred Requests for each.
    joined = Request.objects.alias(ended=~Q(status=RequestStatus.DEFERRED))
    joined = joined.filter(execution=OuterRef("execution"))
    oldest = joined.order_by("ended", "run__created_at", "position").values("pk")[:1]
    waiting = Request.objects.waiting_for_people(project__in=projects)
    return waiting.filter(pk=Subquery(oldest)).order_by("execution__started_at", "eval", "pk")


class Entry(NamedTuple):
    """One review."""

    members: Sequence[Waiting]
    standing: Standing
    request: str
    """The one to open."""


class Entries(Sequence[Entry]):
    """Oldest first. Of thousands, only those that are looked at are made."""

    def __init__(self, places: Iterable[int], entry_at: Callable[[int], Entry]) -> None:
        self._places, self._entry_at = sorted(places), entry_at

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        places = self._places[index]
        return (
            list(map(self._entry_at, places))
            if isinstance(index, slice)
            else self._entry_at(places)
        )


class Queue:
    """One person's. `people` is that person, as each of their Projects sees them."""

    def __init__(self, waitlist: Waitlist, people: Mapping[int, Person]) -> None:
        self.waitlist, self.people = waitlist, people
        self._places: dict[Standing, list[int]] = {each: [] for each in Standing}
        for (project, policy), places in waitlist.untouched.items():
            if project in people:
                self._places[obstacle(policy, people[project], ()) or Standing.OPEN] += places
        for place in waitlist.touched:
            if waitlist.reviews[place][0].project in people:
                self._places[self._entry_at(place).standing].append(place)

    @classmethod
    def of(cls, actor: Actor, filters: Filters = NO_FILTERS) -> Self:
        projects = actor.projects().in_bulk()
        return cls(
            Waitlist(projects, [actor.user.pk], filters), acting_in(actor, projects.values())
        )

    @property
    def entries(self) -> Entries:
        return self._with(*Standing)

    @property
    def todo(self) -> Entries:
        return self._with(Standing.OPEN)

    @property
    def mine(self) -> Entries:
        return self._with(Standing.CLAIMED)

    @property
    def taken(self) -> Entries:
        """Claimed by others."""
        return self._with(Standing.TAKEN)

    @property
    def elsewhere(self) -> Entries:
        """Waiting for other people. Each entry's `standing` says why."""
        return self._with(Standing.ANSWERED, Standing.OWN_RUN, Standing.NOT_ASKED, Standing.VIEWER)

    @property
    def answerable(self) -> int:
        return sum(len(places) for each, places in self._places.items() if each.may_answer)

    def _with(self, *standings: Standing) -> Entries:
        return Entries(
            chain.from_iterable(self._places[each] for each in standings), self._entry_at
        )

    def _entry_at(self, place: int) -> Entry:
        members = self.waitlist.reviews[place]
        person = self.people[members[0].project]
        standings = [self.waitlist.signoff(each).standing_of(person) for each in members]
        standing = foremost(standings)
        return Entry(members, standing, members[standings.index(standing)].request)


def queue_count(actor: Actor) -> int:
    """The reviews that this person has claimed or could. Every page asks, so it stops at 100."""
    projects = actor.projects().in_bulk()
    return queue_counts(projects, {actor.user.pk: acting_in(actor, projects.values())})[
        actor.user.pk
    ]


def queue_counts(
    projects: Mapping[int, Project],
    users: Mapping[int, Mapping[int, Person]],
    most: int = MOST_COUNTED,
) -> dict[int, int]:
    """By user. In a long queue, a small part usually has `most` already."""
    counts = dict.fromkeys(users, 0)
    unsure = [user for user, people in users.items() if _has_a_say(people)]
    for size in (most + most // 4, most * 8, None):
        if not unsure:
            break
        waitlist, found = Waitlist(projects, unsure, most=size), {}
        for user in unsure:
            if (viewpoint := waitlist.viewpoint(users[user])) not in found:
                found[viewpoint] = min(Queue(waitlist, users[user]).answerable, most)
            counts[user] = found[viewpoint]
        unsure = [] if waitlist.is_whole else [user for user in unsure if counts[user] < most]
    return counts


def _has_a_say(people: Mapping[int, Person]) -> bool:
    return any((each.role or 0) >= Role.MEMBER for each in people.values())


def claim_next(
    actor: Actor, filters: Filters = NO_FILTERS, skipping: Collection[str] = ()
) -> str | None:
    """Claim the oldest review that is free, and return the id of its Request."""
    with _choosing:
        queue = Queue.of(actor, filters)
        if not _has_a_say(queue.people):
            raise Forbidden("Only a member of a Project may sign off.")
        for entry in queue.todo:
            if not any(each.request in skipping for each in entry.members):
                actor.require_signer(queue.waitlist.projects[entry.members[0].project])
                with suppress(Conflict, Forbidden):  # Things have moved on since it was read.
                    claim(actor, request_for(actor, entry.request))
                    return entry.request
    return None
