"""The database's time, which workers go by, so that their hosts need not agree on theirs."""

import time
from datetime import UTC, datetime

from django.db import connection


class Clock:
    def __init__(self) -> None:
        self._ahead = 0.0

    def seconds(self) -> float:
        return time.time() + self._ahead

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.seconds(), UTC)

    def synchronise(self) -> None:
        """Until this is called, and always with SQLite, it is this host's time."""
        if connection.vendor != "postgresql":
            return
        with connection.cursor() as cursor:
            asked = time.time()
            cursor.execute("SELECT clock_timestamp()")
            answered, theirs = time.time(), cursor.fetchone()[0].timestamp()
        # It moves only when proven wrong, so that a slow answer does not shake it.
        if not theirs - answered <= self._ahead <= theirs - asked:
            self._ahead = theirs - (asked + answered) / 2


clock = Clock()
