"""A Project's open Lanes, each with its newest Run."""

from collections.abc import Iterable
from typing import NamedTuple

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from runs.actions import lanes
from runs.lookups import lane_in
from runs.models import Lane, Request, Run
from runs.projects.access import Actor, project_for
from runs.projects.models import Project, Role
from runs.states import Kind, RequestStatus, RunStatus
from runs.views.common import action, page, paginate
from runs.views.overturned import overturned
from runs.views.waived import waived

_UNMET = (RequestStatus.DEFERRED, RequestStatus.RED)


class LaneRow(NamedTuple):
    lane: Lane
    run: Run | None
    waiting: int
    rejected: int
    """Both count that Run's sign-offs, which go on after it has ended."""


def open_lanes(project: Project) -> QuerySet[Lane]:
    return Lane.objects.open().filter(project=project).order_by("-used_at")


def lane_rows(shown: Iterable[Lane]) -> list[LaneRow]:
    listed = list(shown)
    newest = Subquery(Run.objects.filter(lane=OuterRef("pk")).values("pk")[:1])
    ids = Lane.objects.filter(pk__in=[lane.pk for lane in listed]).values(run=newest)
    found = Run.objects.filter(pk__in=ids).select_related("submitter").defer("reused")
    runs = {run.lane_id: run for run in found}
    yellow = [run for run in runs.values() if run.is_open or run.status == RunStatus.YELLOW]
    unmet = Request.objects.filter(run__in=yellow, kind=Kind.HUMAN, status__in=_UNMET)
    tallies = unmet.values_list("run__lane", "status").annotate(Count("pk"))
    counts = {(lane, status): count for lane, status, count in tallies}
    return [
        LaneRow(lane, runs.get(lane.pk), *(counts.get((lane.pk, each), 0) for each in _UNMET))
        for lane in listed
    ]


@page
def list_lanes(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    own = Exists(Run.objects.filter(lane=OuterRef("pk"), submitter=actor.user))
    shown = paginate(request, open_lanes(project).annotate(own=own))
    rows, role = lane_rows(shown), actor.role_in(project) or Role.VIEWER
    context = {
        "project": project,
        "tab": "lanes",
        "page": shown,
        "lanes": rows,
        "overturned": overturned(row.run for row in rows if row.run),
        "waived": waived(row.run for row in rows if row.run),
        "may_close_own": role >= Role.MEMBER,
        "may_close_any": role >= Role.MAINTAINER,
    }
    return render(request, "projects/lanes.html", context)


@action
def close_lane(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    lane = lane_in(project_for(actor, name), request.POST.get("lane", "").replace("\0", ""))
    lanes.close_lane(actor, lane)
    if lane.closed_at:
        messages.success(request, f"The Lane {lane} is closed.")
    else:
        messages.warning(request, f"The Lane {lane} has just had a new Run, so it stays open.")
    return redirect("lanes", name)
