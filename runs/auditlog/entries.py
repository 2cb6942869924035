"""Writing and reading the audit log."""

import json
from collections.abc import Mapping
from typing import Any

from runs.auditlog.models import Entry, EntryQuerySet, Event
from runs.errors import Forbidden
from runs.projects.access import Actor
from runs.projects.models import Project, Role

__all__ = ["Event", "changes", "entries_of", "record"]


def record(
    event: Event, by: Actor | None, project: Project | None, subject: object, /, **details: object
) -> None:
    """Call it in the transaction of the change. No detail may be a secret."""
    Entry.objects.create(
        event=event,
        user=by.user if by else None,
        token=by.token.hint if by and by.token else "",
        project=project,
        subject=str(subject),
        details=json.loads(json.dumps(details, default=str)),
    )


def changes(before: Mapping[str, object], after: Mapping[str, object]) -> dict[str, Any]:
    """As details: those of `after` that differ."""
    return {
        name: {"from": before.get(name), "to": value}
        for name, value in after.items()
        if value != before.get(name)
    }


def entries_of(actor: Actor, project: Project | None, *, user: str = "") -> EntryQuerySet:
    """Newest first. Without a Project, those of the whole installation."""
    entries = Entry.objects.select_related("user", "project").order_by("-pk")
    if project:
        actor.require(project, Role.MAINTAINER, "read its audit log")
        entries = entries.filter(project=project)
    elif not actor.is_admin:
        raise Forbidden("Only an admin may read the whole audit log.")
    return entries.filter(user__username=user) if user else entries
