"""Which Topics each open page may hear, worked out for any number of them in a few queries."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.models import Session
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from runs.errors import NotFound
from runs.lookups import request_for, run_for
from runs.models import Request, Topic
from runs.models.runs import place_of
from runs.projects.access import Actor, project_for
from runs.projects.models import Membership, Project, Role, User
from runs.states import RequestStatus


@dataclass(eq=False)
class Listener:
    """A page on one Request, Run or Project or, with none of them, on all of someone's Projects."""

    session: str
    request_id: str = ""
    run_id: str = ""
    name: str = ""

    user_id: int | None = None
    project_ids: Collection[int] = ()
    grounds: "_Grounds | None" = None
    """What its login and memberships were when it was last admitted."""

    @property
    def subject(self) -> dict[str, str]:
        named = {"request_id": self.request_id, "run_id": self.run_id, "name": self.name}
        return {parameter: value for parameter, value in named.items() if value}

    @property
    def run(self) -> str:
        return place_of(self.request_id)[0] if self.request_id else self.run_id

    def is_about(self, topic: str) -> bool:
        """Most changes in a Project leave any one of its Runs as it was."""
        return not self.run or all(topic != Topic.of_project(each) for each in self.project_ids)


class Onlooker(NamedTuple):
    """Someone with a page open, as they are at this moment."""

    id: int
    name: str
    roles: Mapping[int, Role]
    """By the id of each Project that they can see."""
    groups: Collection[str]
    is_admin: bool


class Hearing(NamedTuple):
    onlooker: Onlooker
    revisions: Mapping[str, int]
    """Of each Topic that the page may hear."""


class _Grounds(NamedTuple):
    login: str | None
    password: str | None
    onlooker: Onlooker | None


def hearings(listeners: Collection[Listener]) -> dict[Listener, Hearing]:
    """Read afresh: a login or a membership may have ended, or a command begun.

    Those that are left out may hear nothing any more.
    """
    if not listeners:
        return {}
    grounds, logs = _grounds(listeners), _logs(listeners)
    admitted = {}
    for each in listeners:
        if onlooker := _admitted(each, grounds[each]):
            topics = [*map(Topic.of_project, each.project_ids), *logs[each.request_id or each.run]]
            admitted[each] = onlooker, [*topics, Topic.of_run(each.run)] if each.run else topics
    heard = list({topic for _, topics in admitted.values() for topic in topics})
    revisions = dict(Topic.objects.filter(name__among=heard).values_list("name", "revision"))
    return {
        each: Hearing(onlooker, {topic: revisions.get(topic, 0) for topic in topics})
        for each, (onlooker, topics) in admitted.items()
    }


def _admitted(listener: Listener, grounds: _Grounds) -> Onlooker | None:
    if grounds == listener.grounds:
        return grounds.onlooker
    if not (user := _logged_in(listener.session)):
        return None
    if listener.user_id != user.pk:
        # The grounds have to be read before the check that rests on them.
        listener.user_id = user.pk
        grounds = _grounds([listener])[listener]
    try:
        listener.project_ids = _projects(Actor(user), listener)
    except NotFound:
        return None
    listener.grounds = grounds
    return grounds.onlooker


def _grounds(listeners: Collection[Listener]) -> dict[Listener, _Grounds]:
    sessions = Session.objects.filter(session_key__among=[each.session for each in listeners])
    logins = dict(sessions.filter(expire_date__gt=timezone.now()).values_list("pk", "session_data"))
    accounts = _accounts([each.user_id for each in listeners if each.user_id])
    return {
        each: _Grounds(logins.get(each.session), *accounts.get(each.user_id or 0, (None, None)))
        for each in listeners
    }


def _accounts(users: list[int]) -> dict[int, tuple[str, Onlooker]]:
    """The password and the rights of each who is active."""
    if not users:
        return {}
    roles: defaultdict[int, dict[int, Role]] = defaultdict(dict)
    memberships = Membership.objects.filter(user__among=users)
    for user, project, role in memberships.values_list("user", "project", "role"):
        roles[user][project] = Role(role)
    everywhere = dict.fromkeys(Project.objects.values_list("pk", flat=True), Role.MAINTAINER)
    accounts, groups = {}, defaultdict(set)
    active = User.objects.filter(id__among=users, is_active=True)
    columns = "pk", "username", "password", "is_superuser", "groups__name"
    for user, name, password, is_admin, group in active.values_list(*columns):
        groups[user].add(group)
        own = everywhere if is_admin else roles[user]
        accounts[user] = password, Onlooker(user, name, own, groups[user], is_admin)
    return accounts


def _logs(listeners: Collection[Listener]) -> dict[str, set[str]]:
    """By the id of a Request, and of a Run for all that is running in it."""
    requests = {each.request_id for each in listeners if each.request_id}
    runs = {each.run_id for each in listeners if each.run_id}
    heard = Q(pk__in=requests) | Q(run__in=runs, status=RequestStatus.RUNNING)
    logs = defaultdict(set)
    for request, run, status, execution in Request.objects.filter(heard).values_list(
        "pk", "run", "status", "execution"
    ):
        if execution:
            logs[request].add(Topic.of_log(execution))
            if status == RequestStatus.RUNNING:
                logs[run].add(Topic.of_log(execution))
    return logs


def _logged_in(session: str) -> User | None:
    request = HttpRequest()
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session)
    user = get_user(request)
    return user if isinstance(user, User) else None


def _projects(actor: Actor, listener: Listener) -> list[int]:
    if listener.request_id:
        return [request_for(actor, listener.request_id).run.project_id]
    if listener.run_id:
        return [run_for(actor, listener.run_id).project_id]
    if listener.name:
        return [project_for(actor, listener.name).pk]
    return list(actor.projects().values_list("pk", flat=True))
