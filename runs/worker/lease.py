"""A worker's membership: a row that it keeps renewing, and that others delete when it dies."""

import fcntl
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from django.db import Error, IntegrityError, connection, transaction

from runs import bells
from runs.clock import clock
from runs.models import Notice, Worker
from runs.models.columns import new_id
from runs.models.workers import LEASE, News
from runs.worker.burial import bury_silent, lock_file, naming_sessions

logger = logging.getLogger(__name__)
HEARTBEAT_SECONDS = 2
RETRY_SECONDS = 0.5
MUTEX_SECONDS = LEASE.total_seconds() - 2
"""A command with a mutex is ended this long after the last heartbeat, and so within the lease."""
STUCK_SECONDS = 600
"""A worker whose main loop has stood still for this long lets another take over."""


class Lease:
    def __init__(self) -> None:
        self.worker_id = new_id("worker")
        self.file = lock_file(self.worker_id)
        """Locked while the worker lives. Its time of modification is when mutexes lapse."""
        self.lost = False
        self.active_at = time.monotonic()
        self._row = Worker.objects.filter(pk=self.worker_id)
        self._released = threading.Event()
        self._renewed_at = self._steady_at = 0.0

    @contextmanager
    def held(self, slots: int, labels: Sequence[str]) -> Iterator[None]:
        self.file.parent.mkdir(exist_ok=True)
        with naming_sessions(self.worker_id):
            clock.synchronise()  # First, so that an outage leaves no file for each try.
            with self.file.open("w") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                self._join(slots, labels)
                threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
                try:
                    yield
                finally:
                    self._leave()

    def take_lead(self) -> bool:
        try:
            return bool(self._row.update(leads=True))
        except IntegrityError:
            return False

    def give_up_lead(self) -> None:
        self._row.update(leads=False)
        bells.ring(bells.ROSTER)

    @transaction.atomic(durable=True)
    def announce_draining(self) -> Notice:
        """Once the Notice is gone, the leader has given this worker its last work."""
        self._row.update(draining=True)
        return Notice.post(News.WORKER_DRAINING, worker=self.worker_id)

    def _join(self, slots: int, labels: Sequence[str]) -> None:
        host, pid, asked = socket.gethostname(), os.getpid(), time.time()
        Worker.objects.create(id=self.worker_id, host=host, pid=pid, slots=slots, labels=labels)
        self._note_renewal(asked)
        bells.ring(bells.ROSTER)

    def _leave(self) -> None:
        self._released.set()
        with suppress(Error):  # Then the free lock says that it is gone.
            self._row.delete()
            self.file.unlink(missing_ok=True)
            bells.ring(bells.ROSTER)

    def _beat(self) -> None:
        pause: float = HEARTBEAT_SECONDS
        try:
            while not self._released.wait(pause):
                try:
                    if time.monotonic() - self.active_at > STUCK_SECONDS or not self._renew():
                        return
                    pause = HEARTBEAT_SECONDS
                except Error as error:
                    if pause == HEARTBEAT_SECONDS:
                        logger.warning("%s cannot renew its lease: %s", self.worker_id, error)
                    pause = RETRY_SECONDS
                    connection.close()
        finally:
            self.lost = True
            connection.close()

    def _renew(self) -> bool:
        asked = time.time()
        if not self._row.renew():
            return False
        if time.time() - self._renewed_at > 2 * HEARTBEAT_SECONDS:
            # What held this heartbeat up may have held up all, so the others get a lease's time.
            self._steady_at = time.monotonic() + LEASE.total_seconds()
        self._note_renewal(asked)
        clock.synchronise()
        if time.monotonic() >= self._steady_at:
            # Here, since the main loop may be waiting for a lock that a silent worker holds.
            bury_silent(self.worker_id)
        return True

    def _note_renewal(self, asked: float) -> None:
        self._renewed_at = asked
        with suppress(FileNotFoundError):  # It is leaving.
            os.utime(self.file, (asked, asked + MUTEX_SECONDS))
