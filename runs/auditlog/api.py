from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.http import HttpResponse
from ninja import Field, Query, Router
from typing_extensions import TypedDict

from runs.api.common import Call, Page, Paging, Text, page_of
from runs.auditlog.entries import entries_of
from runs.auditlog.models import Entry, Topic
from runs.projects.access import project_for
from runs.projects.models import Project

router = Router(tags=["Audit log"])


class EntryReport(TypedDict):
    id: int
    at: datetime
    event: str
    user: str | None
    token: str | None
    project: str | None
    subject: str
    details: dict[str, Any]


class Filters(Paging):
    topic: Topic | None = Field(None, description="The part of `event` before the dot.")
    user: Text = ""
    since: datetime | None = Field(None, description="Only entries from this moment on.")


@router.get("/projects/{project}/audit-log", response=Page[EntryReport])
def list_entries(request: Call, project: str, filters: Query[Filters]) -> HttpResponse:
    """For maintainers. Newest first."""
    return _page(request, project_for(request.auth, project), filters)


@router.get("/audit-log", response=Page[EntryReport])
def list_all_entries(request: Call, filters: Query[Filters]) -> HttpResponse:
    """For admins: those of every Project, and those of none. Newest first."""
    return _page(request, None, filters)


def _page(request: Call, project: Project | None, filters: Filters) -> HttpResponse:
    found = entries_of(request.auth, project, user=filters.user).about(filters.topic)
    return page_of(
        found.filter(at__gte=filters.since) if filters.since else found, filters, _reports
    )


def _reports(entries: Iterable[Entry]) -> list[EntryReport]:
    return [
        {
            "id": each.pk,
            "at": each.at,
            "event": each.event,
            "user": each.user.username if each.user else None,
            "token": each.token or None,
            "project": each.project.name if each.project else None,
            "subject": each.subject,
            "details": each.details,
        }
        for each in entries
    ]
