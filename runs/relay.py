"""Notices what other processes have committed, by polling the Topics that someone here watches."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import DatabaseError, connection

from runs.database import batches
from runs.models import Topic

logger = logging.getLogger(__name__)
RETRY_SECONDS = 1


@dataclass(eq=False)
class Watch:
    topic: str
    notify: Callable[[], object]
    interval: float
    """Changes closer together than this are told as one."""
    revision: int | None = None
    due: float = 0


class Relay:
    """Every watch is told once at its start, so no change just before it can be missed."""

    def __init__(self) -> None:
        self._watches: set[Watch] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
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

    def end_waits(self) -> None:
        """Long polls hold threads, and a process cannot exit before its threads have ended."""
        self.closing = True

    @contextmanager
    def watching(self, topic: str, interval: float) -> Iterator[threading.Event]:
        changed = threading.Event()
        self.add(watch := Watch(topic, changed.set, interval))
        try:
            yield changed
        finally:
            self.remove(watch)

    def _run(self) -> None:
        while due := self._await_due():
            try:
                self._poll(due)
            except DatabaseError:
                logger.exception("The relay cannot read the database.")
                connection.close()
                time.sleep(RETRY_SECONDS)
        connection.close()

    def _await_due(self) -> list[Watch]:
        """Empty once nothing is watched, which ends the thread."""
        with self._changed:
            while self._watches:
                now = time.monotonic()
                # Those nearly due come along, so that many watches share one query.
                if min(watch.due for watch in self._watches) <= now:
                    return [each for each in self._watches if each.due <= now + each.interval / 2]
                self._changed.wait(min(watch.due for watch in self._watches) - now)
            self._thread = None
            return []

    def _poll(self, watches: list[Watch]) -> None:
        revisions: dict[str, int] = {}
        for names in batches({watch.topic for watch in watches}):
            revisions.update(Topic.objects.filter(pk__in=names).values_list("name", "revision"))
        for watch in watches:
            watch.due = time.monotonic() + watch.interval
            if watch.revision != (revision := revisions.get(watch.topic, 0)) or self.closing:
                watch.revision = revision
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
    with relay.watching(topic, interval) as changed:
        while True:
            if not changed.wait(min(RETRY_SECONDS, deadline - time.monotonic())):
                # A long wait should not hold one of PostgreSQL's few connections.
                connection.close()
                if not changed.wait(deadline - time.monotonic()):
                    return
            changed.clear()
            if relay.closing or settled() or time.monotonic() >= deadline:
                return
