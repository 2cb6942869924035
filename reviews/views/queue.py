"""The queue across a person's Projects, and its count in the navigation."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, fields
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.contrib import messages
from django.core.paginator import Page
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from reviews.policy import Person
from reviews.queue import Entry, Queue, claim_next, queue_count, queue_counts
from reviews.rows import QueueRow, describe, describe_done, done
from reviews.waitlist import Filters, Waitlist
from runs.live.listeners import Onlooker
from runs.live.painters import EVERY_PAGE, Viewpoints, draw, paints
from runs.projects.access import Actor
from runs.projects.models import Project, User
from runs.views.common import action, page, paginate

_SECTIONS = {
    "mine": "Claimed by me",
    "todo": "To do",
    "taken": "Claimed by others",
    "elsewhere": "Waiting for others",
}


class Section(NamedTuple):
    name: str
    title: str
    page: Any
    rows: list[Any]


@page
def show_queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = _filters(request.GET)
    queue = Queue.of(actor, filters)
    context = _counts(queue, filters) | {
        "filters": filters,
        "projects": sorted(project.name for project in queue.waitlist.projects.values()),
    }
    if not context["query"]:
        context["queue_count"] = queue.answerable  # Spares the navigation its own count.
    if _shows_done(request.GET):
        submits = paginate(request, done(actor, filters))
        context["done"] = Section("page", "Done", submits, describe_done(submits))
    else:
        pages = _pages(request, queue)
        context["sections"] = _sections(pages, _rows(queue.waitlist, [pages]), actor.user.username)
    return render(request, "reviews/queue.html", context)


def _shows_done(query: QueryDict) -> bool:
    return query.get("show") == "done"


@paints("queue", unless=_shows_done)
def paint_queue(request: HttpRequest, onlookers: Sequence[Onlooker]) -> list[list[str]]:
    filters, (projects, users) = _filters(request.GET), _projects_and_people(onlookers)
    waitlist = Waitlist(projects, users, filters)
    viewpoints = Viewpoints(onlookers, lambda each: waitlist.viewpoint(users[each.id]))
    queues = [Queue(waitlist, users[each.id]) for each in viewpoints.samples]
    pages = [_pages(request, queue) for queue in queues]
    rows = _rows(waitlist, pages)
    contexts = (
        _counts(queue, filters) | {"sections": _sections(own, rows, each.name)}
        for each, queue, own in zip(viewpoints.samples, queues, pages, strict=True)
    )
    return [viewpoints.spread(draw(request, "reviews/queue_live.html", each) for each in contexts)]


@paints(EVERY_PAGE)
def paint_navigation(
    request: HttpRequest, onlookers: Sequence[Onlooker], page: str
) -> list[list[str]]:
    counts = queue_counts(*_projects_and_people(onlookers))
    viewpoints = Viewpoints(onlookers, lambda each: counts[each.id])
    contexts = ({"queue_count": counts[each.id], "here": page} for each in viewpoints.samples)
    return [viewpoints.spread(draw(request, "parts/navigation.html", each) for each in contexts)]


def _projects_and_people(
    onlookers: Sequence[Onlooker],
) -> tuple[dict[int, Project], dict[int, dict[int, Person]]]:
    users = {
        user: {project: Person(user, name, role, groups) for project, role in roles.items()}
        for user, name, roles, groups, _ in onlookers
    }
    return Project.objects.in_bulk(set().union(*users.values())), users


def _counts(queue: Queue, filters: Filters) -> dict[str, object]:
    return {"query": _query(filters), "waiting": len(queue.entries), "doable": queue.answerable}


def _pages(request: HttpRequest, queue: Queue) -> dict[str, Page[Entry]]:
    return {name: paginate(request, getattr(queue, name), name) for name in _SECTIONS}


def _rows(waitlist: Waitlist, pages: Iterable[dict[str, Page[Entry]]]) -> dict[str, QueueRow]:
    """By Request, each once, however many people are shown it."""
    entries = {each.request: each for own in pages for shown in own.values() for each in shown}
    return dict(zip(entries, describe(waitlist, list(entries.values())), strict=True))


def _sections(pages: dict[str, Page[Entry]], rows: dict[str, QueueRow], user: str) -> list[Section]:
    def row(entry: Entry) -> dict[str, object]:
        shared = rows[entry.request]
        claims = [{**each, "own": each["user"] == user} for each in shared["claims"]]
        return {**shared, "standing": entry.standing, "claims": claims}

    return [
        Section(name, _SECTIONS[name], each, list(map(row, each))) for name, each in pages.items()
    ]


@action
def review_next(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = _filters(request.POST)
    if claimed := claim_next(actor, filters):
        return redirect("request", claimed)
    messages.info(request, "No sign-off is free for you.")
    return redirect(f"{reverse('queue')}?{_query(filters)}".removesuffix("?"))


def navigation(request: HttpRequest) -> dict[str, object]:
    """A context processor. It counts only if a template asks."""

    @cache
    def count() -> int:
        return queue_count(Actor(request.user)) if isinstance(request.user, User) else 0

    return {"queue_count": count}


def _filters(data: QueryDict) -> Filters:
    names = (each.name for each in fields(Filters))
    return Filters(**{name: data.get(name, "").replace("\0", "").strip()[:200] for name in names})


def _query(filters: Filters) -> str:
    return urlencode({name: value for name, value in asdict(filters).items() if value})
