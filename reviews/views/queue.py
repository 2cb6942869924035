"""The queue across a person's Projects, and its count in the navigation."""

from dataclasses import asdict, fields
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse

from reviews.queue import Filters, Queue, claim_next, queue_count
from reviews.rows import describe, describe_done, done
from runs.projects.access import Actor
from runs.projects.models import User
from runs.views.common import action, page, paginate


class Section(NamedTuple):
    name: str
    title: str
    page: Any
    rows: list[Any]


@page
def show_queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = _filters(request.GET)
    queue = Queue(actor, filters)
    lists = {
        ("mine", "Claimed by me"): queue.mine,
        ("todo", "To do"): queue.todo,
        ("taken", "Claimed by others"): queue.taken,
        ("elsewhere", "Waiting for others"): queue.elsewhere,
    }
    context: dict[str, object] = {
        "filters": filters,
        "query": _query(filters),
        "projects": sorted(project.name for project in queue.projects.values()),
        "waiting": len(queue.entries),
        "doable": len(queue.mine) + len(queue.todo),
    }
    if not context["query"]:
        context["queue_count"] = context["doable"]  # Spares the navigation its own count.
    if request.GET.get("show") == "done":
        submits = paginate(request, done(actor, filters))
        context["done"] = Section("page", "Done", submits, describe_done(submits))
    else:
        pages = {names: paginate(request, entries, names[0]) for names, entries in lists.items()}
        rows = iter(describe(queue, [entry for each in pages.values() for entry in each]))
        context["sections"] = [
            Section(*names, each, [next(rows) for _ in each]) for names, each in pages.items()
        ]
    return render(request, "reviews/queue.html", context)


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
