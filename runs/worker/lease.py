"""A worker's membership: a row that it keeps renewing, and that others delete when it dies."""

import fcntl
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, IntegrityError, connection

from runs.models import Worker
from runs.models.columns import new_id
from runs.workspaces.pool import reap_orphans

logger = logging.getLogger(__name__)
HEARTBEAT_SECONDS = 2
STUCK_SECONDS = 600
"""A worker whose main loop has stood still for this long lets another take over."""


def workspaces_folder() -> Path:
    return Path(settings.STATE_DIR, "workspaces")


def _lock_file(worker_id: str) -> Path:
    return Path(settings.STATE_DIR, "workers", f"{worker_id}.lock")


class Lease:
    def __init__(self) -> None:
        self.worker_id = new_id("worker")
        self.lost = False
        self.active_at = time.monotonic()
        self._row = Worker.objects.filter(pk=self.worker_id)
        self._released = threading.Event()

    @contextmanager
    def held(self, slots: int, labels: Sequence[str]) -> Iterator[None]:
        lock = _lock_file(self.worker_id)
        lock.parent.mkdir(exist_ok=True)
        with lock.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            host, pid = socket.gethostname(), os.getpid()
            Worker.objects.create(id=self.worker_id, host=host, pid=pid, slots=slots, labels=labels)
            threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
            try:
                yield
            finally:
                self._released.set()
                with suppress(DatabaseError):  # Then the free lock says that it is gone.
                    self._row.delete()
                    lock.unlink(missing_ok=True)

    def take_lead(self) -> bool:
        if Worker.objects.filter(leads=True).exists():
            return False
        try:
            return bool(self._row.update(leads=True))
        except IntegrityError:
            return False

    def give_up_slots(self) -> None:
        self._row.update(slots=0)

    def _beat(self) -> None:
        try:
            while not self._released.wait(HEARTBEAT_SECONDS):
                if time.monotonic() - self.active_at > STUCK_SECONDS or not self._row.renew():
                    break
        except DatabaseError:
            logger.exception("%s cannot renew its lease.", self.worker_id)
        finally:
            self.lost = True
            connection.close()


def bury_dead_workers(own_id: str) -> None:
    """One on this machine is dead once its lock is free. Others, once their lease has run out."""
    others = Worker.objects.exclude(pk=own_id)
    if dead := list(filter(_has_let_go, others.values_list("pk", flat=True))):
        # Before their work is handed on, so that no mutex is ever held twice.
        reap_orphans(workspaces_folder())
        Worker.objects.filter(pk__in=dead).delete()
        for worker_id in dead:
            _lock_file(worker_id).unlink(missing_ok=True)
    if others.silent().exists():
        others.silent().delete()


def _has_let_go(worker_id: str) -> bool:
    try:
        with _lock_file(worker_id).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError):
        return False
    return True
