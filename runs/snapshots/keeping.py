"""Keeping large content in storage while a backup reads it.

The locks go with their process or connection, so a backup that dies holds nothing up.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection

_ADVISORY_LOCK = int.from_bytes(b"artfkeep")


@contextmanager
def content_kept() -> Iterator[None]:
    """Enter it before reading the rows that name the files. It waits for a removal to end."""
    if connection.vendor == "postgresql":
        _ask("pg_advisory_lock_shared")
        try:
            yield
        finally:
            _ask("pg_advisory_unlock_shared")
    else:
        with _lock_file().open("w") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield


@contextmanager
def may_remove_content() -> Iterator[bool]:
    """False while a backup is under way: it may still need files whose rows have gone."""
    if connection.vendor == "postgresql":
        taken = _ask("pg_try_advisory_lock")
        try:
            yield taken
        finally:
            if taken:
                _ask("pg_advisory_unlock")
    else:
        with _lock_file().open("w") as file:
            taken = True
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                taken = False
            yield taken


def _ask(function: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s)", [_ADVISORY_LOCK])
        return bool(cursor.fetchone()[0])


def _lock_file() -> Path:
    return Path(settings.STATE_DIR, "content.lock")
