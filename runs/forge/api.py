from functools import partial

from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import ConfigDict

from runs.api.common import LONGEST_WAIT, Call, Page, Paging, Text, Wait, answer, page_of
from runs.forge.actions import await_status, forge_of, turn_off, turn_on
from runs.forge.reports import (
    ForgeReport,
    RunsStatus,
    StatusReport,
    report_forge,
    report_status,
    status_for,
)
from runs.lookups import run_for
from runs.projects.access import project_for

router = Router(tags=["GitHub"])


class ForgeSettings(Schema):
    model_config = ConfigDict(extra="forbid")

    repository: Text = Field(description="OWNER/NAME")
    api_url: Text | None = Field(None, description="For GitHub Enterprise.")
    token: Text | None = Field(None, description="Needed at first, and with a new `api_url`.")


@router.get("/projects/{project}/github", response=ForgeReport)
def show_github(request: Call, project: str) -> ForgeReport:
    """404, `statuses_off`, while they are off. No route returns the token."""
    return report_forge(forge_of(project_for(request.auth, project)))


@router.put("/projects/{project}/github", response=ForgeReport)
def set_github(request: Call, project: str, body: ForgeSettings) -> ForgeReport:
    """For maintainers. It turns commit statuses on, and `protect_criteria` with them."""
    found = project_for(request.auth, project)
    return report_forge(turn_on(request.auth, found, **body.model_dump()))


@router.delete("/projects/{project}/github", response={204: None})
def delete_github(request: Call, project: str) -> HttpResponse:
    """For maintainers, with a token that can sign."""
    turn_off(request.auth, project_for(request.auth, project))
    return HttpResponse(status=204)


@router.get("/projects/{project}/github/statuses", response=Page[StatusReport])
def list_commit_statuses(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    """The newest commit first."""
    statuses = forge_of(project_for(request.auth, project)).statuses.order_by("-pk")
    return page_of(statuses, paging, partial(map, report_status))


@router.get("/runs/{run}/commit-status", response=RunsStatus)
def show_commit_status(request: Call, run: str, wait: Wait = 0) -> HttpResponse:
    """With `wait`, the answer comes once it is `posted`, or cannot be within that time."""
    found = run_for(request.auth, run)
    await_status(found, min(wait, LONGEST_WAIT))
    return answer(status_for(found))
