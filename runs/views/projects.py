"""The list of Projects, and the lists of one's Runs and Receipts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.live.listeners import Onlooker
from runs.live.painters import Viewpoints, draw, paints
from runs.models import Execution, Run
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.states import RunStatus
from runs.views.common import page, paginate
from runs.views.overturned import overturned
from runs.views.receipts import paginate_receipts
from runs.views.tabs import shared_tab
from runs.views.waived import waived


class ProjectRow(NamedTuple):
    project: Project
    role: Role
    last_run: Run | None
    waiting: int


@page
def list_projects(request: HttpRequest, actor: Actor) -> HttpResponse:
    projects = list(actor.projects())
    [context] = _lists(request, projects, [actor.roles_in(projects)])
    return render(request, "projects/list.html", context | {"is_admin": actor.is_admin})


@paints("projects")
def paint_projects(request: HttpRequest, onlookers: Sequence[Onlooker]) -> list[list[str]]:
    viewpoints = Viewpoints(onlookers, lambda each: (each.is_admin, frozenset(each.roles.items())))
    roles = [each.roles for each in viewpoints.samples]
    projects = list(Project.objects.filter(id__among=list(set().union(*roles))))
    texts = (
        draw(request, "projects/list.html", context | {"is_admin": each.is_admin})
        for each, context in zip(viewpoints.samples, _lists(request, projects, roles), strict=True)
    )
    return [viewpoints.spread(texts)]


def _lists(
    request: HttpRequest, projects: list[Project], people: Sequence[Mapping[int, Role]]
) -> Iterator[dict[str, object]]:
    """A list for each of these people's roles, from one set of queries."""
    pages = [paginate(request, [each for each in projects if each.pk in roles]) for roles in people]
    shown = list({each.pk for listed in pages for each in listed})
    newest = Subquery(Run.objects.filter(project=OuterRef("pk")).values("pk")[:1])
    ids = Project.objects.filter(id__among=shown).values(run=newest)
    runs = {run.project_id: run for run in Run.objects.filter(pk__in=ids).defer("reused")}
    signoffs = Execution.objects.waiting_for_people().filter(project__in=shown)
    waiting = dict(signoffs.values_list("project").annotate(Count("pk")))
    marks = {"overturned": overturned(runs.values()), "waived": waived(runs.values())}
    for listed, roles in zip(pages, people, strict=True):
        rows = [
            ProjectRow(each, roles[each.pk], runs.get(each.pk), waiting.get(each.pk, 0))
            for each in listed
        ]
        yield {"projects": listed, "rows": rows, **marks}


@shared_tab("runs")
def list_runs(request: HttpRequest, project: Project) -> dict[str, object]:
    runs = project.runs.select_related("lane", "submitter").defer("reused")
    status = RunStatus.__members__.get(request.GET.get("status", ""))
    shown = paginate(request, runs.filter(status=status) if status else runs)
    return {
        "runs": shown,
        "overturned": overturned(shown),
        "waived": waived(shown),
        "status": status,
        "statuses": list(RunStatus),
    }


@shared_tab("receipts")
def list_receipts(request: HttpRequest, project: Project) -> dict[str, object]:
    key = request.GET.get("key")
    receipts = project.receipts.filter(key=key) if key else project.receipts.all()
    return {"receipts": paginate_receipts(request, receipts), "key": key}
