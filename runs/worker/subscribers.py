"""Who hears of Runs and Gates, and the thread on which the leader tells them."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime

from django.utils import timezone
from huey.contrib.djhuey import close_db

from runs.forge import posting
from runs.lookout import Subscriber, look_out, stirred_watches
from runs.models import GateWatch
from runs.webhooks import tasks as webhooks

logger = logging.getLogger(__name__)
SUBSCRIBERS: list[Subscriber] = [posting.SUBSCRIBER, webhooks.SUBSCRIBER]


class Lookout:
    """Off the leader's own thread, since the Gate of a large Run takes a while."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "lookout")
        self._looking: Future[None] | None = None

    def look(self, _: datetime) -> None:
        is_free = self._looking is None or self._looking.done()
        if is_free and (watches := stirred_watches(SUBSCRIBERS)):
            self._looking = self._thread.submit(_look_at_each, watches)


@close_db  # type: ignore[untyped-decorator]
def _look_at_each(watches: list[GateWatch]) -> None:
    for watch in watches:
        try:
            look_out(watch, SUBSCRIBERS, timezone.now())
        except Exception:  # It stays stirred, and the other Projects go on.
            logger.exception("The Gates of Project %s could not be looked at.", watch.pk)
