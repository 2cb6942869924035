from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.auditlog.display import details_of
from runs.auditlog.entries import entries_of
from runs.auditlog.models import Topic
from runs.projects.access import Actor, project_for
from runs.views.common import page, paginate

_OF_PROJECTS = [each for each in Topic if each not in (Topic.ACCOUNT, Topic.SERVER)]


@page
def list_entries(request: HttpRequest, actor: Actor, name: str) -> HttpResponse:
    project = project_for(actor, name)
    topic = next((each for each in _OF_PROJECTS if each == request.GET.get("topic")), None)
    user = request.GET.get("user", "").replace("\0", "").strip()
    entries = paginate(request, entries_of(actor, project, user=user).about(topic))
    context = {
        "project": project,
        "section": "audit log",
        "entries": entries,
        "rows": [(entry, details_of(entry)) for entry in entries],
        "topics": _OF_PROJECTS,
        "topic": topic,
        "username": user,
    }
    return render(request, "settings/audit_log.html", context)
