"""Queues that let so many through at once, counted over all workers.

A worker leases a share of each limit and calls within it, so a call costs no query.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from runs.agents.conversation import Model
from runs.agents.scribe import Scribe
from runs.agents.shares import Share, claim
from runs.models import Allotment, Provider, Worker
from runs.models.workers import LEASE

logger = logging.getLogger(__name__)
CALM_SECONDS = 0.1
HURRIED_SECONDS = 0.02
"""Between looks at the shares, while places are changing hands."""
IDLE_SECONDS = 1
"""A share that has gone unused for so long is given up."""
GOOD_SECONDS = LEASE.total_seconds() / 2
"""A worker that has not seen its share for so long may have been taken for dead."""
_PROVIDER = "provider."


class Need(NamedTuple):
    limit: int
    kept: int
    """The most that can be under way before the answer comes."""
    wanted: int


class Grant(NamedTuple):
    places: int = 0
    is_settled: bool = True
    """Its worker holds what it is due, no more and no less."""


class Line:
    """First come, first served. It lives on one event loop."""

    def __init__(self, limit: int, called: asyncio.Event) -> None:
        self.limit = limit
        self._called = called
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._places = self._in_use = self._wanted = 0
        self._good_until = self._used_at = 0.0

    async def acquire(self) -> None:
        self._used_at = time.monotonic()
        if not self._waiting and self._has_room():
            self._in_use += 1
            self._wanted = max(self._wanted, self._in_use)
            return
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        self._wanted = self.limit
        if not self._places:
            self._called.set()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def release(self, *_: object) -> None:
        self._in_use -= 1
        self._used_at = time.monotonic()
        self._let_through()

    __aenter__ = acquire

    async def __aexit__(self, *_: object) -> None:
        self.release()

    def need(self) -> Need | None:
        """Since it was last asked. None, and it lets nobody through, once it has been idle."""
        while self._waiting and self._waiting[0].cancelled():
            self._waiting.popleft()
        if not (self._in_use or self._waiting) and time.monotonic() > self._used_at + IDLE_SECONDS:
            self._places = 0
            return None
        wanted = self.limit if self._waiting else self._wanted
        self._wanted = self._in_use
        return Need(self.limit, max(self._in_use, self._places), wanted)

    def allow(self, places: int, asked_at: float) -> None:
        self._places, self._good_until = places, asked_at + GOOD_SECONDS
        self._let_through()

    def _has_room(self) -> bool:
        return self._in_use < self._places and time.monotonic() < self._good_until

    def _let_through(self) -> None:
        while self._waiting and self._has_room():
            if not (turn := self._waiting.popleft()).cancelled():
                self._in_use += 1
                turn.set_result(None)


class Lines:
    """All of one worker's."""

    def __init__(self, worker_id: str) -> None:
        self._worker_id = worker_id
        self._scribe = Scribe()  # Its own, so that no call waits for a large commit.
        self._lines: dict[str, Line] = {}
        self._called = asyncio.Event()
        self._tending: asyncio.Task[None] | None = None

    def to(self, model: Model) -> Line:
        return self.named(f"{_PROVIDER}{model.provider}", model.max_concurrent)

    def named(self, name: str, limit: int) -> Line:
        """Ask anew for each place, and take it at once: an idle Line is dropped."""
        if name not in self._lines:
            self._lines[name] = Line(limit, self._called)
        if self._tending is None or self._tending.done():
            self._tending = asyncio.create_task(self._tend())
        return self._lines[name]

    async def aclose(self) -> None:
        """The shares end with the worker's row."""
        if self._tending:
            self._tending.cancel()
            await asyncio.wait([self._tending])
        self._scribe.close()

    async def _tend(self) -> None:
        while self._lines:
            self._called.clear()
            try:
                is_settled = await self._renew()
            except Exception:
                logger.exception("The shares of the limits on calls were not renewed.")
                await asyncio.sleep(IDLE_SECONDS)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(CALM_SECONDS if is_settled else HURRIED_SECONDS):
                    await self._called.wait()

    async def _renew(self) -> bool:
        needs, asked_at = {name: it.need() for name, it in self._lines.items()}, time.monotonic()
        grants = await self._scribe.then(partial(_negotiate, self._worker_id, needs))
        for name, grant in grants.items():
            if needs[name]:
                self._lines[name].allow(grant.places, asked_at)
            elif not self._lines[name].need():
                del self._lines[name]
        return len(grants) == len(needs) and all(each.is_settled for each in grants.values())


def _negotiate(worker_id: str, needs: Mapping[str, Need | None]) -> dict[str, Grant]:
    """It leaves out those that another worker changed at the same moment."""
    allotments = Allotment.objects.named(needs)
    # After the shares, so that one whose worker has just joined is not taken for a dead one's.
    workers = set(Worker.objects.values_list("pk", flat=True))
    if worker_id not in workers:
        return dict.fromkeys(needs, Grant())
    providers = Provider.objects.values_list("name", "max_concurrent")
    limits = {f"{_PROVIDER}{name}": limit for name, limit in providers}
    grants = {}
    for name, need in needs.items():
        stored = allotments[name].shares
        before = {each: Share(*stored[each]) for each in stored.keys() & workers}
        after, grant = {each: before[each] for each in before.keys() - {worker_id}}, Grant()
        if need:
            limit = limits.get(name, need.limit)
            # Alone, it gets all whatever it wants, and a change of mind is not worth a commit.
            wanted = need.wanted if after else limit
            after[worker_id], part = claim(limit, before, worker_id, need.kept, wanted)
            grant = Grant(min(after[worker_id].held, part), after[worker_id].held == part)
        if (after == before and len(after) == len(stored)) or allotments[name].swap(after):
            grants[name] = grant
    return grants


def drop_abandoned() -> None:
    """The rows in which only dead workers have shares."""
    if allotments := list(Allotment.objects.all()):
        workers = set(Worker.objects.values_list("pk", flat=True))
        for allotment in allotments:
            if workers.isdisjoint(allotment.shares):
                allotment.swap({})
