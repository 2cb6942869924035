"""Closing Lanes."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from runs.errors import Forbidden
from runs.models import Lane, Notice, Topic
from runs.models.workers import News
from runs.projects.access import Actor
from runs.projects.models import Project, Role


def may_use(actor: Actor, lane: Lane) -> bool:
    """A Run can supersede or cancel what its Lane asked for, and merges depend on CI's."""
    return actor.has_role(
        lane.project, Role.MAINTAINER if lane.ci and not actor.is_ci else Role.MEMBER
    )


def may_close(actor: Actor, lane: Lane) -> bool:
    if lane.runs.filter(submitter=actor.user).exists():
        return may_use(actor, lane)
    return actor.has_role(lane.project, Role.MAINTAINER)


def use_lane(actor: Actor, project: Project, name: str, at: datetime) -> Lane:
    """Open it if need be. Call it in the transaction that saves the Run."""
    changes = {"used_at": at, "ci": True} if actor.is_ci else {"used_at": at}
    lane, _ = Lane.objects.update_or_create(changes, project=project, name=name, closed_at=None)
    lane.project = project
    if lane.ci and not may_use(actor, lane):
        raise Forbidden(f"The Lane {name!r} is CI's. Choose another with --lane.")
    return lane


def close_lane(actor: Actor, lane: Lane) -> None:
    """Withdraw the sign-offs that only this Lane wanted. Its name is then free for a new one."""
    if not may_close(actor, lane):
        raise Forbidden(f"Only a maintainer, or someone with a Run in it, may close {lane}.")
    if notice := end_lane(lane):
        notice.await_effects()


@transaction.atomic(durable=True)
def end_lane(lane: Lane) -> Notice | None:
    """Nothing happens if it has had a new Run since it was read."""
    unchanged = Lane.objects.open().filter(pk=lane.pk, used_at=lane.used_at)
    lane.closed_at = timezone.now()
    if not unchanged.update(closed_at=lane.closed_at):
        lane.refresh_from_db()
        return None
    notice = Notice.post(News.LANE_CLOSED, lane=lane.scheduler_name)
    Topic.touch([Topic.of_project(lane.project_id)])
    return notice
