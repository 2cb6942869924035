"""A worker's spending on an Iteration, held to the caps without a query for each call."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from math import inf

from runs.agents.scribe import Scribe
from runs.database import Row
from runs.iterations.live.books import Books, Stake
from runs.iterations.live.setting import Seat


def unpriced(cap: str, seat: Seat) -> str:
    return (
        f"{cap} cannot be kept, because the price of {seat} is unknown. "
        "An admin can set it under Model terms."
    )


class Purse:
    """It lives on one event loop. The Ledger stores its `charges`, and adds to `stored_usd`."""

    def __init__(self, books: Books) -> None:
        """Blocks on the database."""
        self.charges: deque[tuple[float, Row | None]] = deque()
        """Each with its Call, unless a command spent it."""
        self.stored_usd = 0.0
        self.exhausted_reason = ""
        """The first for which anything was left undone."""
        self.closed_for = ""
        self.is_short = asyncio.Event()
        """A sample waits until it is refilled."""
        self._books, self._balance = books, books.balance()
        # This worker's in all, how much of that the balance has, and how much it may become.
        self._spent_usd = self._counted_usd = self._allowed_usd = 0.0
        self._under_way: Counter[str] = Counter()
        self._dearest_usd: dict[str, float] = {}
        self._next: str | None = None
        self._next_is_admitted = False
        self._turn, self._changed = asyncio.Lock(), asyncio.Event()

    def charge(self, usd: float, call: Row | None = None) -> None:
        self._spent_usd += usd
        self.charges.append((usd, call))

    def refusal(self, seat: Seat | None = None) -> str | None:
        """Why nothing more may be spent."""
        balance, fresh_usd = self._balance, self._spent_usd - self._counted_usd
        if (closed_for := self.closed_for or balance.closed_for) or not balance.is_capped:
            return closed_for or None
        if seat and not seat.is_priced:
            return unpriced("The cap on spending", seat)
        if balance.room_usd(fresh_usd) > 0:
            return None
        spent_usd = round(balance.spent_usd + fresh_usd, 10)
        if balance.cap_usd is not None and spent_usd >= balance.cap_usd:
            reason = f"cost budget ${balance.cap_usd:.6f} reached (spent ${spent_usd:.6f})"
        else:
            reason = f"the Project's monthly cap of ${balance.monthly_cap_usd:g} reached"
        self.note_exhausted(reason)
        return reason

    def note_exhausted(self, reason: str) -> None:
        self.exhausted_reason = self.exhausted_reason or reason

    def note_sample(self, sort: str, usd: float) -> None:
        self._dearest_usd[sort] = max(self._dearest_usd.get(sort, 0), usd)

    @asynccontextmanager
    async def admitting(self, sort: str) -> AsyncIterator[None]:
        """Near a cap, fewer samples run at once, so that together they overshoot it by one.

        Each is expected to cost what the dearest of its `sort` did, and the first of one, anything.
        """
        if self._balance.is_capped:
            await self._await_room(sort)
        self._under_way[sort] += 1
        try:
            yield
        finally:
            self._under_way[sort] -= 1
            if self._next:
                self.is_short.set()

    async def refill(self, scribe: Scribe) -> None:
        """Hear what others have spent, and set more aside. Call it just after a store."""
        stored_usd, sort = self.stored_usd, self._next
        committed_usd, is_blind = self._committed_usd, self._is_blind
        self._allowed_usd = -inf  # Until the new stake stands, since it may be smaller.
        # Nobody goes on from a sample that closed the purse before that has been stored.
        holds_up = is_blind or (bool(self.closed_for) and not self._balance.closed_for)
        stake = Stake(stored_usd, committed_usd - stored_usd, holds_up, dict(self._dearest_usd))
        grant = await scribe.then(partial(self._books.set_aside, stake, sort))
        self._balance, self._counted_usd = grant.balance, stored_usd
        if grant.balance.is_capped:
            self._allowed_usd = committed_usd + grant.ahead_usd
        for known, usd in grant.dearest_usd.items():
            self.note_sample(known, usd)
        self._next_is_admitted = grant.admits and sort is not None and sort == self._next
        if self._next and self._has_room_for(self._next):
            self.is_short.clear()
        self._changed.set()

    async def _await_room(self, sort: str) -> None:
        async with self._turn:
            self._next = sort
            try:
                if not self._has_room_for(sort):
                    self.is_short.set()
                while not self._has_room_for(sort):
                    self._changed.clear()
                    await self._changed.wait()
            finally:
                self._next, self._next_is_admitted = None, False

    def _has_room_for(self, sort: str) -> bool:
        """A sample that will be skipped needs none."""
        if self._next_is_admitted or not self._balance.is_capped or self.refusal():
            return True
        usd = self._committed_usd + self._dearest_usd.get(sort, inf)
        return not self._is_blind and usd <= self._allowed_usd

    @property
    def _committed_usd(self) -> float:
        expected = (count * self._dearest_usd.get(it, 0) for it, count in self._under_way.items())
        return self._spent_usd + sum(expected)

    @property
    def _is_blind(self) -> bool:
        return any(count and it not in self._dearest_usd for it, count in self._under_way.items())
