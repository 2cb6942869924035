"""Keeping GitHub up to date.

Nothing is queued. One poster at a time holds a commit, reads the Gates as they are then, and posts
that. So a retry never sends an old state, and posts cannot overtake each other.
"""

import logging
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Case, DateTimeField, F, QuerySet, Value, When
from django.utils import timezone

from runs.forge import github
from runs.forge.models import CommitStatus, Forge
from runs.forge.reports import due_status
from runs.lookout import Change, Subscriber
from runs.models import Topic
from runs.outbound.sending import SECONDS

logger = logging.getLogger(__name__)
HOLD = timedelta(seconds=2 * SECONDS)
DOUBT = timedelta(minutes=2)
"""After this long, a post that got no answer has landed or never will."""
MOST_FAILURES = 180
"""About a week of them."""


def _hear(change: Change) -> None:
    # Even if the Gate reads as before: the poster may have seen it otherwise in between.
    if change.gate and change.run.options.get("origin"):
        CommitStatus.objects.filter(candidates=change.run.pk).ask()


SUBSCRIBER = Subscriber(lambda: dict(Forge.objects.values_list("pk", "created_at")), _hear)


def due_statuses(at: datetime, most: int) -> list[int]:
    """The newest commits first, since a revocation may reach years of merged ones."""
    due = CommitStatus.objects.due(at).order_by("failures", "-pk")
    return list(due.values_list("pk", flat=True)[:most])


def post_status(status_id: int, at: datetime) -> None:
    if not CommitStatus.objects.due(at).filter(pk=status_id).update(held_until=at + HOLD):
        return
    row = CommitStatus.objects.select_related("forge").filter(pk=status_id, held_until=at + HOLD)
    if status := row.first():
        _Poster(status, at).post()


class _Poster:
    def __init__(self, status: CommitStatus, at: datetime) -> None:
        self._status, self._at = status, at

    def post(self) -> None:
        status, doubt = self._status, self._status.doubted_until
        due = due_status(status)
        is_shown = (status.state, status.description, status.run_id) == due
        if is_shown and not (doubt and doubt <= self._at):
            self._release(doubt, failures=0, error="")
            return
        # In doubt from here on, in case this worker dies before it hears the answer.
        now = max(self._at, timezone.now())
        if not self._held().update(held_until=now + HOLD, state="", doubted_until=now + DOUBT):
            return
        status.held_until = now + HOLD
        try:
            github.post(status.forge, status.commit, due)
        except github.NotPosted as failure:
            self._retry(failure)
        else:
            doubt = doubt if doubt and doubt > now else None
            shown = {"state": due.state, "description": due.description, "run": due.run}
            self._release(doubt, **shown, posted_at=now, doubted_until=doubt, failures=0, error="")

    def _retry(self, failure: github.NotPosted) -> None:
        status, now = self._status, max(self._at, timezone.now())
        logger.warning("No status was posted to %s for %s. %s", status.forge, status, failure)
        failures = min(status.failures + 1, MOST_FAILURES)
        changes: dict[str, object] = {"failures": failures, "error": str(failure)}
        first = 1
        if not isinstance(failure, github.InDoubt):
            first = github.REFUSED_SECONDS
            changes |= {"state": status.state, "doubted_until": status.doubted_until}
        again = now + timedelta(
            seconds=min(first * 2**status.failures, github.LONGEST_REST_SECONDS)
        )
        if isinstance(failure, github.RateLimited):
            again = changes["held_until"] = now + timedelta(seconds=failure.seconds)
        self._release(again if failures < MOST_FAILURES else None, **changes)

    def _release(self, again: datetime | None, **changes: object) -> None:
        """It stays due if it was asked for again meanwhile."""
        unasked = When(asked=self._status.asked, then=Value(again, DateTimeField()))
        due_at = Case(unasked, default=F("due_at"))
        with transaction.atomic(durable=True):
            self._held().update(**{"held_until": None, "due_at": due_at, **changes})
            Topic.touch([self._status.topic])

    def _held(self) -> QuerySet[CommitStatus]:
        return CommitStatus.objects.filter(pk=self._status.pk, held_until=self._status.held_until)
