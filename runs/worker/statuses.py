"""The threads on which the leader posts commit statuses."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime

from django.utils import timezone
from huey.contrib.djhuey import close_db

from runs.forge.posting import due_statuses, post_status

logger = logging.getLogger(__name__)
THREADS = 4


class Posters:
    """Not Huey's few threads, where a slow GitHub would hold up the preparing of Runs."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "poster")
        self._posting: dict[int, Future[None]] = {}

    def post_due(self, at: datetime) -> None:
        self._posting = {status: each for status, each in self._posting.items() if not each.done()}
        for status in due_statuses(at, THREADS - len(self._posting)):
            if status not in self._posting:
                self._posting[status] = self._threads.submit(_post, status)


@close_db  # type: ignore[untyped-decorator]
def _post(status_id: int) -> None:
    try:
        post_status(status_id, timezone.now())
    except Exception:  # It is due again once its hold runs out.
        logger.exception("Commit status %s could not be posted.", status_id)
