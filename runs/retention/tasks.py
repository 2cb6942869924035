"""The leader's daily prune."""

import logging
from datetime import datetime, timedelta
from threading import Thread

from huey.contrib.djhuey import close_db

from runs.errors import Conflict
from runs.retention.actions import expire_reservations, prune
from runs.retention.models import Retention

logger = logging.getLogger(__name__)
RETRY = timedelta(hours=2)
"""After a prune began that has not ended, as when its worker was stopped."""


def prune_if_due(at: datetime) -> Thread | None:
    """The leader's chore. An idle server only reads."""
    expire_reservations(at)
    due = Retention.objects.filter(days__isnull=False, due_at__lte=at)
    if not (due.exists() and due.update(due_at=at + RETRY)):
        return None
    (thread := Thread(target=_prune, name="prune", daemon=True)).start()
    return thread


@close_db  # type: ignore[untyped-decorator]
def _prune() -> None:
    try:
        logger.info("Pruned: %s", prune()["dropped"])
    except Conflict as stopped:
        logger.warning("%s", stopped.detail)
    except Exception:
        logger.exception("The prune failed. Nothing is half deleted, and it will be tried again.")
