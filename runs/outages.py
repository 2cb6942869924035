"""Failures that are the machine's, and not the request's or the code's."""

import errno
import logging
import sqlite3
import sys

from runs.errors import Refusal, Unavailable
from runs.snapshots.store import DamagedContent, UnreadableStorage

logger = logging.getLogger(__name__)
_POSTGRES_FULL = "53100"
_POSTGRES_AWAY = (
    "08",  # The connection failed.
    "25006",  # It is read-only: a standby that has yet to take over.
    "25P03",  # It ended a transaction that stood still.
    "53300",  # It has no connection to spare.
    "57P",  # It is starting or stopping.
)


class DatabaseAway(Unavailable):
    code = "database_unavailable"
    headers = {"Retry-After": "2"}

    def __init__(self) -> None:
        super().__init__("The server cannot reach its database. Try again in a moment.")


class DiskFull(Refusal):
    status = 507
    code = "disk_full"

    def __init__(self, disk: str) -> None:
        super().__init__(f"The {disk} disk is full. Try again once an admin has made room.")


def outage_of(error: BaseException) -> Refusal | None:
    """How to tell of it, if it is one. It is logged in one line, since thousands may follow."""
    # Django wraps the driver's errors, and Huey does not.
    outage = _named(error) or _named(error.__cause__)
    if outage:
        logger.error("%s (%s)", outage.detail, " ".join(str(error).split()))
    return outage


def _named(error: BaseException | None) -> Refusal | None:
    if isinstance(error, DamagedContent):
        return Unavailable(str(error), code="damaged_content")
    if isinstance(error, UnreadableStorage):
        return Unavailable(str(error), code="storage_failed")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DiskFull("server's")
    if isinstance(error, sqlite3.OperationalError):
        if error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE):
            return DiskFull("database's")
        return DatabaseAway() if error.sqlite_errorname.startswith("SQLITE_BUSY") else None
    psycopg = sys.modules.get("psycopg")  # Slow to import, and of no use with SQLite.
    if psycopg and isinstance(error, psycopg.Error):
        if error.sqlstate == _POSTGRES_FULL:
            return DiskFull("database's")
        is_cut_off = error.sqlstate is None and isinstance(error, psycopg.OperationalError)
        if is_cut_off or (error.sqlstate or "").startswith(_POSTGRES_AWAY):
            return DatabaseAway()
    return None
