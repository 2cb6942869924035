"""The queue across a person's Projects, and its count in the navigation."""

from functools import cache
from typing import NamedTuple

from django.core.paginator import Page
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from reviews.queue import waiting_signoffs
from runs.models import Execution, Request
from runs.projects.access import Actor
from runs.projects.models import Project, Role, User
from runs.views.common import page, paginate


class Section(NamedTuple):
    name: str
    title: str
    signoffs: Page[Request]


@page
def show_queue(request: HttpRequest, actor: Actor) -> HttpResponse:
    waiting = (
        waiting_signoffs(actor.projects())
        .select_related("run__project", "run__submitter", "execution__claimant")
        .defer("criteria", "covers", "run__reused")
    )
    claimed = Q(execution__claim_lapses_at__gt=timezone.now())
    mine, signable = Q(execution__claimant=actor.user), Q(run__project__in=_signable(actor))
    sections = [
        Section(name, title, paginate(request, waiting.filter(condition), name))
        for name, title, condition in [
            ("mine", "Claimed by me", claimed & mine),
            ("todo", "To do", ~claimed & signable),
            ("others", "Claimed by others", claimed & ~mine),
            ("viewed", "Waiting in Projects that I only view", ~claimed & ~signable),
        ]
    ]
    counts = {section.name: section.signoffs.paginator.count for section in sections}
    context = {"sections": sections, "counts": counts, "total": sum(counts.values())}
    return render(request, "reviews/queue.html", context)


def navigation(request: HttpRequest) -> dict[str, object]:
    """A context processor. It counts only if a template asks."""

    @cache
    def queue_count() -> int:
        if not isinstance(request.user, User):
            return 0
        open_to_me = Execution.objects.claimable(request.user, timezone.now())
        return open_to_me.filter(project__in=_signable(Actor(request.user))).count()

    return {"queue_count": queue_count}


def _signable(actor: Actor) -> QuerySet[Project]:
    if actor.is_admin:
        return actor.projects()
    signing = actor.user.memberships.filter(role__gte=Role.MEMBER)
    return Project.objects.filter(pk__in=signing.values("project"))
