from collections.abc import Iterable
from datetime import datetime

from django.http import HttpResponse
from ninja import Query, Router, Schema
from typing_extensions import TypedDict

from runs.api.common import Call, Page, Paging, page_of
from runs.projects import secrets
from runs.projects.access import project_for
from runs.projects.models import Secret

router = Router(tags=["Secrets"])


class SecretReport(TypedDict):
    name: str
    set_by: str
    set_at: datetime


class SecretValue(Schema):
    value: str


@router.get("/projects/{project}/secrets", response=Page[SecretReport])
def list_secrets(request: Call, project: str, paging: Query[Paging]) -> HttpResponse:
    """For members. No route returns a value."""
    found = secrets.secrets_of(request.auth, project_for(request.auth, project))
    return page_of(found, paging, _reports)


@router.put("/projects/{project}/secrets/{name}", response=SecretReport)
def set_secret(request: Call, project: str, name: str, body: SecretValue) -> SecretReport:
    """For maintainers. It creates the secret, or replaces its value."""
    found = project_for(request.auth, project)
    return _reports([secrets.set_secret(request.auth, found, name, body.value)])[0]


@router.delete("/projects/{project}/secrets/{name}", response={204: None})
def delete_secret(request: Call, project: str, name: str) -> HttpResponse:
    """For maintainers."""
    secrets.delete_secret(request.auth, project_for(request.auth, project), name)
    return HttpResponse(status=204)


def _reports(found: Iterable[Secret]) -> list[SecretReport]:
    return [
        {"name": each.name, "set_by": each.set_by.username, "set_at": each.set_at} for each in found
    ]
