"""The list of Projects, and the tabs of one."""

from typing import Any, NamedTuple

from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.models import Execution, Run
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.states import RunStatus
from runs.views.common import page, paginate
from runs.views.overturned import overturned
from runs.views.receipts import paginate_receipts
from runs.views.waived import waived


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
    context = {
        "projects": projects,
        "rows": rows,
        "overturned": overturned(runs.values()),
        "waived": waived(runs.values()),
    }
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
        "waived": waived(shown),
        "status": status,
        "statuses": list(RunStatus),
    }
    return _tab(request, project, "runs", context)


@page
def list_receipts(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    key = request.GET.get("key")
    receipts = project.receipts.filter(key=key) if key else project.receipts.all()
    context = {"receipts": paginate_receipts(request, receipts), "key": key}
    return _tab(request, project, "receipts", context)


def _tab(request: HttpRequest, project: Project, tab: str, context: dict[str, Any]) -> HttpResponse:
    return render(request, f"projects/{tab}.html", {"project": project, "tab": tab, **context})
