from datetime import datetime
from functools import partial

from django.http import HttpResponse
from ninja import Query, Router, Schema
from typing_extensions import TypedDict

from runs.actions.lanes import close_lane
from runs.api.common import Call, Page, Paging, page_of
from runs.lookups import lane_in
from runs.models import Lane
from runs.options import Name
from runs.projects.access import project_for

router = Router(tags=["Lanes"])


class LaneReport(TypedDict):
    name: str
    used_at: datetime
    closed_at: datetime | None


class NamedLane(Schema):
    name: Name


@router.get("/projects/{project}/lanes", response=Page[LaneReport])
def list_lanes(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    """The open ones, last used first."""
    lanes = Lane.objects.open().filter(project=project_for(request.auth, project))
    return page_of(lanes.order_by("-used_at"), paging, partial(map, _report))


@router.post("/projects/{project}/lanes/close", response=LaneReport)
def close(request: Call, project: str, body: NamedLane) -> LaneReport:
    """Withdraws the sign-offs that no other Lane wants."""
    lane = lane_in(project_for(request.auth, project), body.name)
    close_lane(request.auth, lane)
    return _report(lane)


def _report(lane: Lane) -> LaneReport:
    return {"name": lane.name, "used_at": lane.used_at, "closed_at": lane.closed_at}
