"""Notices what other processes have committed, by reading the watched Topics at each bell."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from django.db import Error, connection

from runs import bells
from runs.models import Topic

logger = logging.getLogger(__name__)
RETRY_SECONDS = 1
LOOK_SECONDS = 1
"""Without a bell, since one may have been lost."""
REST_SECONDS = 0.004
"""Between looks, however often it rings."""
hung_up: ContextVar[threading.Event] = ContextVar("hung_up")
"""Set once the client of this HTTP request has gone."""


@dataclass(eq=False)
class Watch:
    topic: str
    notify: Callable[[], object]
    interval: float
    """Changes closer together than this are told as one."""
    revision: int | None = None
    cut_off: Callable[[], object] = tuple
    """Called each time that the database cannot be read."""
    due: float = 0
    rings: int | None = None
    """How many there had been when its Topic was last read."""


class Relay:
    """A watch without a revision is told at its start, so no change just before it is missed."""

    def __init__(self) -> None:
        self._watches: set[Watch] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._rings = 0
        self._next_look = 0.0
        self.closing = False

    def add(self, watch: Watch) -> None:
        with self._changed:
            self._watches.add(watch)
            self._changed.notify()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="relay", daemon=True)
                self._thread.start()

    def remove(self, watch: Watch) -> None:
        with self._changed:
            self._watches.discard(watch)
            if not self._watches:
                self._changed.notify()

    def end_waits(self) -> None:
        """Long polls hold threads, and a process cannot exit before its threads have ended."""
        self.closing = True
        self._ring()

    def _ring(self) -> None:
        with self._changed:
            self._rings += 1
            self._changed.notify()

    @contextmanager
    def watching(self, topic: str, interval: float) -> Iterator[threading.Event]:
        changed = threading.Event()
        self.add(watch := Watch(topic, changed.set, interval))
        try:
            yield changed
        finally:
            self.remove(watch)

    def _run(self) -> None:
        is_failing = False
        with bells.listening({bells.TOPICS: self._ring}):
            while due := self._await_due():
                try:
                    self._poll(due)
                    is_failing = False
                except Error as error:
                    if not is_failing:
                        logger.warning("The relay cannot read the database: %s", error)
                    is_failing = True
                    for watch in due:
                        watch.cut_off()
                    connection.close()
                    time.sleep(RETRY_SECONDS)
                time.sleep(REST_SECONDS)
        connection.close()

    def _await_due(self) -> list[Watch]:
        """Empty once nothing is watched, which ends the thread."""
        with self._changed:
            while self._watches:
                now = time.monotonic()
                if now >= self._next_look:
                    self._rings, self._next_look = self._rings + 1, now + LOOK_SECONDS
                rung = [each for each in self._watches if each.rings != self._rings]
                soonest = min((each.due for each in rung), default=self._next_look)
                if soonest <= now:
                    # Those nearly due come along, so that many watches share one query.
                    return [each for each in rung if each.due <= now + each.interval / 2]
                self._changed.wait(soonest - now)
            self._thread = None
            return []

    def _poll(self, watches: list[Watch]) -> None:
        rings, topics = self._rings, list({watch.topic for watch in watches})
        revisions = dict(Topic.objects.filter(name__among=topics).values_list("name", "revision"))
        for watch in watches:
            watch.rings = rings
            if watch.revision != (revision := revisions.get(watch.topic, 0)) or self.closing:
                watch.revision, watch.due = revision, time.monotonic() + watch.interval
                try:
                    watch.notify()
                except Exception:  # One watcher's fault must not silence all the others.
                    logger.exception("A watcher of %s failed.", watch.topic)


relay = Relay()


def wait_until(topic: str, settled: Callable[[], bool], seconds: float, interval: float) -> None:
    """A long poll: look again whenever `topic` changes, until `settled` or out of time."""
    deadline = time.monotonic() + seconds
    if not seconds or settled():
        return
    is_abandoned = hung_up.get(threading.Event()).is_set
    with relay.watching(topic, interval) as changed:
        while not is_abandoned() and (left := deadline - time.monotonic()) > 0:
            if connection.vendor == "postgresql" and not connection.in_atomic_block:
                connection.close()  # A wait should not hold one of the pool's few.
            if changed.wait(min(left, LOOK_SECONDS)):
                changed.clear()
                if relay.closing or settled():
                    return
