"""Deleting the rows of dead workers, which frees all that they held."""

import fcntl
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from runs import bells
from runs.models import Worker
from runs.workspaces.pool import reap_orphans

logger = logging.getLogger(__name__)


def workspaces_folder() -> Path:
    return Path(settings.STATE_DIR, "workspaces")


def lock_file(worker_id: str) -> Path:
    return Path(settings.STATE_DIR, "workers", f"{worker_id}.lock")


def bury_killed(worker_ids: Iterable[str]) -> list[str]:
    """Those of them that had this state folder and have let go of their lock."""
    if dead := list(filter(_has_let_go, worker_ids)):
        # Before their work is handed on, so that no mutex is ever held twice.
        reap_orphans(workspaces_folder())
        Worker.objects.filter(pk__in=dead).delete()
        for worker_id in dead:
            lock_file(worker_id).unlink(missing_ok=True)
        bells.ring(bells.ROSTER)
    return dead


def bury_silent(own_id: str) -> None:
    silent = Worker.objects.exclude(pk=own_id).silent()
    if names := list(silent.values_list("pk", flat=True)):
        logger.warning("The lease of %s has run out.", ", ".join(names))
        _end_transactions_of(names)
        silent.filter(pk__in=names).delete()
        bells.ring(bells.ROSTER)


@contextmanager
def naming_sessions(worker_id: str) -> Iterator[None]:
    """So that others can tell which of PostgreSQL's sessions are this worker's."""

    def name(connection: BaseDatabaseWrapper, **_: object) -> None:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT set_config('application_name', %s, false)", [worker_id])

    connection.close()
    connection_created.connect(name)
    try:
        yield
    finally:
        connection_created.disconnect(name)


def _end_transactions_of(worker_ids: list[str]) -> None:
    """A worker that was paused or cut off within one would keep its locks for good."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE application_name = ANY(%s) AND usename = current_user "
                "AND xact_start IS NOT NULL",
                [worker_ids],
            )


def _has_let_go(worker_id: str) -> bool:
    try:
        with lock_file(worker_id).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (FileNotFoundError, BlockingIOError):
        return False
    return True
