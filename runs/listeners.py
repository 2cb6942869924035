"""Which Topics each open page may hear, worked out for any number of them in a few queries."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from importlib import import_module

from django.conf import settings
from django.contrib.auth import get_user
from django.contrib.sessions.models import Session
from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from runs.database import batches
from runs.errors import NotFound
from runs.lookups import request_for, run_for
from runs.models import Request, Topic
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, User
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
    grounds: Hashable = None
    """What its login and memberships were when it was last admitted."""


def audible_topics(listeners: Collection[Listener]) -> dict[Listener, set[str]]:
    """Read afresh: a login or a membership may have ended, or a command begun.

    Those that are left out may hear nothing any more.
    """
    audible = {}
    for batch in batches(listeners):
        grounds, logs = _grounds(batch), _logs(batch)
        for each in batch:
            if _is_admitted(each, grounds[each]):
                projects = map(Topic.of_project, each.project_ids)
                audible[each] = {*projects, *logs[each.request_id or each.run_id]}
    return audible


def _is_admitted(listener: Listener, grounds: Hashable) -> bool:
    if grounds == listener.grounds:
        return True
    if not (user := _logged_in(listener.session)):
        return False
    if listener.user_id != user.pk:
        # The grounds have to be read before the check that rests on them.
        listener.user_id = user.pk
        grounds = _grounds([listener])[listener]
    try:
        listener.project_ids = _projects(Actor(user), listener)
    except NotFound:
        return False
    listener.grounds = grounds
    return True


def _grounds(listeners: list[Listener]) -> dict[Listener, Hashable]:
    sessions = Session.objects.filter(pk__in={each.session for each in listeners})
    logins = dict(sessions.filter(expire_date__gt=timezone.now()).values_list("pk", "session_data"))
    rights = defaultdict(set)
    users = User.objects.filter(pk__in={each.user_id for each in listeners if each.user_id})
    columns = "pk", "password", "is_active", "is_superuser", "memberships__project"
    for row in users.values_list(*columns):
        rights[row[0]].add(row)
    projects = Project.objects.count()  # An admin hears new ones without joining them.
    return {
        each: (logins.get(each.session), frozenset(rights[each.user_id or 0]), projects)
        for each in listeners
    }


def _logs(listeners: list[Listener]) -> dict[str, set[str]]:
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
