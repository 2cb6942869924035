"""The one thread that stores what a worker's conversations say and spend."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from django.db import Error, InterfaceError, OperationalError, connection, transaction

from runs.database import Row, insert_many
from runs.models import Call, Topic, TranscriptEvent

logger = logging.getLogger(__name__)
T = TypeVar("T")
LIVE_SECONDS = 0.2
"""How far a live transcript may lag."""
RETRY_SECONDS = 0.5
WARNING_SECONDS = 60
GROUP_SECONDS = 0.01


class Scribe:
    """One thread writes for all of a worker's reviews, many rows to a commit."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "scribe")
        self._events: deque[Row] = deque()
        self._calls: deque[Row] = deque()
        self._flush: asyncio.Task[None] | None = None
        self._warned_at = float("-inf")
        self._timer: asyncio.TimerHandle | None = None
        self._is_in_doubt = False

    def add_event(self, row: Row) -> None:
        self._events.append(row)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(LIVE_SECONDS, self._write_soon)

    def add_call(self, row: Row) -> None:
        self._calls.append(row)

    async def then(self, work: Callable[[], T]) -> T:
        """Do `work` on the scribe's thread, once all that has been added is stored.

        It is done again for as long as the database is away, unless the caller is being cancelled.
        """

        def write_then_work() -> T:
            self._write()
            try:
                return work()
            except Error:
                connection.close()
                raise

        failures = 0
        while True:
            try:
                return await asyncio.wrap_future(self._thread.submit(write_then_work))
            except (OperationalError, InterfaceError) as error:
                if failures and (task := asyncio.current_task()) and task.cancelling():
                    raise
                # The first failure may be only that of a connection from before a restart.
                if failures and time.monotonic() > self._warned_at + WARNING_SECONDS:
                    self._warned_at = time.monotonic()
                    logger.warning("Calls to models wait for the database: %s", error)
                await asyncio.sleep(RETRY_SECONDS if failures else 0)
                failures += 1

    async def flush(self) -> None:
        """Until all that has been added is stored. Those who ask together share a commit."""
        if (task := asyncio.current_task()) and task.cancelling():
            return await self.then(lambda: None)
        if self._flush is None:
            self._flush = asyncio.create_task(self._flush_soon())
        return await asyncio.shield(self._flush)

    async def _flush_soon(self) -> None:
        await asyncio.sleep(GROUP_SECONDS)
        self._flush = None
        await self.then(lambda: None)

    def close(self) -> None:
        self._thread.submit(self._write)
        self._thread.submit(lambda: connection.close())
        self._thread.shutdown()

    def _write_soon(self) -> None:
        self._timer = None
        self._thread.submit(self._write)  # If it fails, the next review to end finds out.

    def _write(self) -> None:
        events, calls = list(_drain(self._events)), list(_drain(self._calls))
        if not (events or calls):
            return
        try:
            with transaction.atomic(durable=True):
                insert_many(TranscriptEvent, events, "ON CONFLICT DO NOTHING")
                insert_many(Call, _not_yet_stored(calls) if self._is_in_doubt else calls)
                Topic.touch(Topic.of_log(row["execution_id"]) for row in events)
        except Exception:
            connection.close()
            self._events.extend(events)
            self._calls.extend(calls)
            self._is_in_doubt = True  # It may be only the commit's answer that was lost.
            raise
        self._is_in_doubt = False


def _not_yet_stored(calls: list[Row]) -> list[Row]:
    identity = ("project_id", "created_at", "execution_id", "job")
    return [
        call
        for call in calls
        if not Call.objects.filter(**{name: call[name] for name in identity}).exists()
    ]


def _drain(rows: deque[Row]) -> Iterator[Row]:
    for _ in range(len(rows)):
        yield rows.popleft()
