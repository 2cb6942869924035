from collections.abc import Collection
from decimal import Decimal
from functools import partial

from django.conf import settings
from django.http import HttpResponse
from ninja import Field, Query, Router, Schema
from pydantic import ConfigDict
from typing_extensions import TypedDict

from runs.api.common import Call, Page, Paging, Text, page_of
from runs.projects.access import Actor, project_for
from runs.projects.actions import change_limits, create_project
from runs.projects.models import Project
from runs.reports.money import spent_this_month
from runs.snapshots.models import SizeLimits

router = Router(tags=["Projects"])


class Caller(TypedDict):
    user: str
    project: str | None
    can_sign: bool
    ci: bool


class ProjectReport(TypedDict):
    name: str
    role: str | None
    trusted: bool
    url: str


class ProjectLimits(TypedDict):
    """The month's spending is null if any call's cost is unknown. The cap counts the known."""

    signoff_idle_grace_seconds: int
    claim_lapse_seconds: int
    signoffs_on_request: bool
    protect_criteria: bool
    forbid_self_approval: bool
    monthly_cap_usd: float | None
    spent_this_month_usd: float | None
    known_this_month_usd: float
    sizes: dict[str, int]


class NewProject(Schema):
    name: Text


class LimitChanges(Schema):
    model_config = ConfigDict(extra="forbid")

    signoff_idle_grace_seconds: int | None = None
    claim_lapse_seconds: int | None = None
    signoffs_on_request: bool | None = None
    protect_criteria: bool | None = None
    forbid_self_approval: bool | None = None
    monthly_cap_usd: Decimal | None = Field(None, description="Null removes the cap.")


@router.get("/me", response=Caller)
def show_caller(request: Call) -> Caller:
    token = request.auth.token
    assert token
    project = token.project.name if token.project else None
    return {
        "user": token.user.username,
        "project": project,
        "can_sign": token.can_sign,
        "ci": token.ci,
    }


@router.get("/projects", response=Page[ProjectReport])
def list_projects(request: Call, paging: Query[Paging]) -> HttpResponse:
    return page_of(request.auth.projects(), paging, partial(_reports, request.auth))


@router.post("/projects", response=ProjectReport)
def add_project(request: Call, body: NewProject) -> ProjectReport:
    """For admins. Creating one that exists changes nothing."""
    return _report(request.auth, create_project(request.auth, body.name))


@router.get("/projects/{project}", response=ProjectReport)
def show_project(request: Call, project: str) -> ProjectReport:
    return _report(request.auth, project_for(request.auth, project))


@router.get("/projects/{project}/limits", response=ProjectLimits)
def show_limits(request: Call, project: str) -> ProjectLimits:
    return _limits(project_for(request.auth, project))


@router.patch("/projects/{project}/limits", response=ProjectLimits)
def update_limits(request: Call, project: str, body: LimitChanges) -> ProjectLimits:
    """For maintainers. Only a token that can sign turns the two safeguards off."""
    found = project_for(request.auth, project)
    clearable = body.model_dump(include={"monthly_cap_usd"}, exclude_unset=True)
    change_limits(request.auth, found, body.model_dump(exclude_none=True) | clearable)
    return _limits(found)


def _report(actor: Actor, project: Project) -> ProjectReport:
    return _reports(actor, [project])[0]


def _reports(actor: Actor, projects: Collection[Project]) -> list[ProjectReport]:
    roles = actor.roles_in(projects)
    return [
        {
            "name": project.name,
            "role": str(roles[project.pk].label) if project.pk in roles else None,
            "trusted": project.trusted,
            "url": settings.PUBLIC_URL + project.get_absolute_url(),
        }
        for project in projects
    ]


def _limits(project: Project) -> ProjectLimits:
    cap, spent = project.monthly_cap_usd, spent_this_month(project)
    return {
        "signoff_idle_grace_seconds": project.signoff_idle_grace_seconds,
        "claim_lapse_seconds": project.claim_lapse_seconds,
        "signoffs_on_request": project.signoffs_on_request,
        "protect_criteria": project.protect_criteria,
        "forbid_self_approval": project.forbid_self_approval,
        "monthly_cap_usd": None if cap is None else float(cap),
        "spent_this_month_usd": spent["usd"],
        "known_this_month_usd": spent["known_usd"],
        "sizes": SizeLimits.current()._asdict(),
    }
