"""How waiting sign-offs stand: their claims, the approvals that count, and whose Runs ask."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet

from reviews.policy import Person, Standing, obstacle, standing_of
from runs.artifacts.model import HumanProfile
from runs.models import Request
from runs.models.signoffs import Claim, Submission
from runs.projects.access import Actor
from runs.projects.models import Membership, Project, Role, User
from runs.states import Kind, RequestStatus


class Holder(NamedTuple):
    """Someone who has a claim."""

    user: int
    name: str
    since: datetime
    lapses_at: datetime


class Approval(NamedTuple):
    """A pending Submission, without anything that it says."""

    submission: int
    person: Person


class Signoff(NamedTuple):
    policy: HumanProfile
    claims: Sequence[Holder] = ()
    approvals: Sequence[Approval] = ()
    """Those that count."""
    barred: Collection[int] = ()
    """Those whose Runs ask for it, if the Project forbids self-approval."""

    def standing_of(self, person: Person) -> Standing:
        claimants = [each.user for each in self.claims]
        approvers = [each.person.id for each in self.approvals]
        return standing_of(self.policy, person, self.barred, claimants, approvers)


def signoff_of(
    policy: HumanProfile,
    claims: Sequence[Holder],
    pending: Sequence[Approval],
    barred: Collection[int],
) -> Signoff:
    """An approval counts only while its author could still give it."""
    counted = [each for each in pending if not obstacle(policy, each.person, barred)]
    return Signoff(policy, claims, counted, barred)


def holders(claims: QuerySet[Claim]) -> dict[str, list[Holder]]:
    """By Execution."""
    found = defaultdict(list)
    columns = "execution", "user", "user__username", "since", "lapses_at"
    for execution, *holder in claims.order_by("since", "pk").values_list(*columns):
        found[execution].append(Holder._make(holder))
    return dict(found)


def pending_approvals(submissions: QuerySet[Submission]) -> dict[str, list[Approval]]:
    """By work."""
    rows = sorted(submissions.values_list("pk", "work", "project", "author"))
    known = people({(project, author) for _, _, project, author in rows})
    found = defaultdict(list)
    for submission, work, project, author in rows:
        found[work].append(Approval(submission, known[project, author]))
    return dict(found)


def askers(works: Iterable[str], among: Collection[int] = ()) -> dict[str, set[int]]:
    """By work, the submitter of every Run that has asked for it or will, even if it has ended.

    A Run that asks nobody counts if it had the content before any asked, as its author's does.
    """
    signoffs = Request.objects.filter(kind=Kind.HUMAN, selected=True)
    asks = Q(run__asks_people=True) & ~Q(status=RequestStatus.STALE)
    earlier = signoffs.filter(
        asks, work=OuterRef("work"), run__created_at__lt=OuterRef("run__created_at")
    )
    asking = signoffs.filter(asks | ~Exists(earlier), work__among=works)
    if among:
        asking = asking.filter(run__submitter__in=among)
    found = defaultdict(set)
    for work, submitter in asking.values_list("work", "run__submitter"):
        found[work].add(submitter)
    return dict(found)


def people(wanted: Collection[tuple[int, int]]) -> dict[tuple[int, int], Person]:
    """By the ids of a Project and a user."""
    if not wanted:
        return {}
    users = {user for _, user in wanted}
    memberships = Membership.objects.filter(user__in=users).values_list("project", "user", "role")
    roles = {(project, user): Role(role) for project, user, role in memberships}
    accounts, groups = {}, defaultdict(set)
    columns = "pk", "username", "is_active", "is_superuser", "groups__name"
    for user, name, active, admin, group in User.objects.filter(pk__in=users).values_list(*columns):
        accounts[user] = name, active, admin
        groups[user].add(group)

    def person(project: int, user: int) -> Person:
        name, active, admin = accounts[user]
        role = Role.MAINTAINER if admin else roles.get((project, user))
        return Person(user, name, role if active else None, groups[user])

    return {pair: person(*pair) for pair in wanted}


def acting_in(actor: Actor, projects: Collection[Project]) -> dict[int, Person]:
    """By Project. A token may narrow the role."""
    user, roles = actor.user, actor.roles_in(projects)
    groups = set(user.groups.values_list("name", flat=True))
    return {
        project.pk: Person(user.pk, user.username, roles.get(project.pk), groups)
        for project in projects
    }
