"""The list of Projects, and the tabs of one."""

from typing import Any, NamedTuple

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.actions import lanes
from runs.lookups import lane_in
from runs.models import Execution, Lane, Run
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.states import RunStatus
from runs.views.common import action, page, paginate
from runs.views.standings import overturned


class ProjectRow(NamedTuple):
    project: Project
    role: Role
    last_run: Run | None
    waiting: int


@page
def list_projects(request: HttpRequest, actor: Actor) -> HttpResponse:
    newest = Subquery(Run.objects.filter(project=OuterRef("pk")).values("pk")[:1])
    projects = paginate(request, actor.projects().annotate(last_run=newest))
    runs = Run.objects.defer("reused").in_bulk([each.last_run for each in projects])
    signoffs = Execution.objects.waiting_for_people().filter(project__in=list(projects))
    waiting = dict(signoffs.values_list("project").annotate(Count("pk")))
    roles = {} if actor.is_admin else dict(actor.user.memberships.values_list("project", "role"))
    rows = [
        ProjectRow(
            project=each,
            role=Role.MAINTAINER if actor.is_admin else Role(roles.get(each.pk, Role.VIEWER)),
            last_run=runs.get(each.last_run),
            waiting=waiting.get(each.pk, 0),
        )
        for each in projects
    ]
    context = {"projects": projects, "rows": rows, "overturned": overturned(runs.values())}
    return render(request, "projects/list.html", context)


@page
def list_runs(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    runs = project.runs.select_related("lane", "submitter").defer("reused")
    status = RunStatus.__members__.get(request.GET.get("status", ""))
    shown = paginate(request, runs.filter(status=status) if status else runs)
    context = {
        "runs": shown,
        "overturned": overturned(shown),
        "status": status,
        "statuses": list(RunStatus),
    }
    return _tab(request, project, "runs", context)


@page
def list_lanes(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    own = Exists(Run.objects.filter(lane=OuterRef("pk"), submitter=actor.user))
    open_lanes = Lane.objects.open().filter(project=project).annotate(own=own)
    context = {
        "lanes": paginate(request, open_lanes.order_by("-used_at")),
        "may_close_own": actor.has_role(project, Role.MEMBER),
        "may_close_any": actor.has_role(project, Role.MAINTAINER),
    }
    return _tab(request, project, "lanes", context)


@action
def close_lane(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    lane = lane_in(project_for(actor, name), request.POST.get("lane", "").replace("\0", ""))
    lanes.close_lane(actor, lane)
    if lane.closed_at:
        messages.success(request, f"The Lane {lane} is closed.")
    else:
        messages.warning(request, f"The Lane {lane} has just had a new Run, so it stays open.")
    return redirect("lanes", name)


@page
def list_receipts(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    receipts = project.receipts.select_related("author", "revocation__author")
    receipts = receipts.defer("criteria", "covers", "fields").order_by("-pk")
    if key := request.GET.get("key"):
        receipts = receipts.filter(key=key)
    return _tab(request, project, "receipts", {"receipts": paginate(request, receipts), "key": key})


def _tab(request: HttpRequest, project: Project, tab: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, f"projects/{tab}.html", {"project": project, "tab": tab, **context})
