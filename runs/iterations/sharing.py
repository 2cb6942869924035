"""Pinning a baseline, and share links."""

from datetime import timedelta
from secrets import token_urlsafe
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from runs.auditlog.entries import Event, record
from runs.errors import Conflict, Refusal
from runs.iterations.models import Baseline, Iteration, Share, Status
from runs.models import Topic
from runs.projects.access import Actor
from runs.projects.models import Project, Role

SHARE_DAYS = 30
MOST_SHARE_DAYS = 365


class Shared(NamedTuple):
    share: Share
    url: str
    """It holds the secret, of which only a digest is kept, so it can be shown only once."""


@transaction.atomic
def pin_baseline(actor: Actor, iteration: Iteration) -> None:
    """Merges may be gated on a diff with the baseline, so only a maintainer moves it."""
    actor.require(iteration.project, Role.MAINTAINER, "pin its baseline")
    if iteration.status not in (Status.PASSED, Status.FAILED):
        raise Conflict(f"{iteration} is {iteration.status}. A baseline must have run to its end.")
    Baseline.objects.update_or_create(
        project=iteration.project, defaults={"iteration": iteration, "pinned_by": actor.user}
    )
    record(Event.BASELINE_PINNED, actor, iteration.project, iteration)
    Topic.touch([Topic.of_project(iteration.project_id)])


@transaction.atomic
def unpin_baseline(actor: Actor, project: Project) -> None:
    actor.require(project, Role.MAINTAINER, "unpin its baseline")
    if Baseline.objects.filter(project=project).delete()[0]:
        record(Event.BASELINE_UNPINNED, actor, project, project)
    Topic.touch([Topic.of_project(project.pk)])


@transaction.atomic
def share_iteration(actor: Actor, iteration: Iteration, days: int = SHARE_DAYS) -> Shared:
    actor.require(iteration.project, Role.MEMBER, "share a report")
    if not 1 <= days <= MOST_SHARE_DAYS:
        raise Refusal(f"A share link lasts from 1 to {MOST_SHARE_DAYS} days.")
    iteration.require_report()
    secret = token_urlsafe(32)
    share = iteration.shares.create(
        digest=Share.digest_of(secret),
        created_by=actor.user,
        expires_at=timezone.now() + timedelta(days=days),
    )
    record(Event.SHARE_CREATED, actor, iteration.project, iteration, share=share.pk, days=days)
    return Shared(share, settings.PUBLIC_URL + reverse("shared-iteration", args=[secret]))


@transaction.atomic
def revoke_share(actor: Actor, share: Share) -> None:
    """Any member may, so that a leaked link need not wait for its maker."""
    actor.require(share.iteration.project, Role.MEMBER, "revoke a share link")
    if Share.objects.filter(pk=share.pk, revoked_at=None).update(revoked_at=timezone.now()):
        record(Event.SHARE_REVOKED, actor, share.iteration.project, share.iteration, share=share.pk)
