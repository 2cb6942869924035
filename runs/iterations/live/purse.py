"""An Iteration's spending, held to its budget and the monthly cap without a query for each call."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from math import inf
from typing import NamedTuple, Self

from django.utils import timezone

from runs.iterations.live.setting import Seat
from runs.iterations.manifests.manifest import Budget
from runs.models import Call
from runs.projects.models import Project


class Month(NamedTuple):
    cap_usd: float | None
    spent_usd: float

    @classmethod
    def of(cls, project_id: int) -> Self:
        cap = Project.objects.values_list("monthly_cap_usd", flat=True).get(pk=project_id)
        if cap is None:
            return cls(None, 0)
        calls = Call.objects.filter(project=project_id).in_month_of(timezone.now())
        return cls(float(cap), float(calls.counted_cost()))


def unpriced(cap: str, seat: Seat) -> str:
    return (
        f"{cap} cannot be kept, because the price of {seat} is unknown. "
        "An admin can set it under Model terms."
    )


class Purse:
    """It lives on one event loop."""

    def __init__(self, budget: Budget, month: Month, spent_usd: float) -> None:
        self.spent_usd = spent_usd
        self.exhausted_reason = ""
        """The first for which anything was left undone."""
        self.closed_for: str | None = None
        self._cap_usd = budget.max_cost_usd
        self._under_way: Counter[Hashable] = Counter()
        self._dearest_usd: dict[Hashable, float] = {}
        self._turn, self._settled = asyncio.Lock(), asyncio.Event()
        self.update(month, spent_usd)

    def update(self, month: Month, counted_usd: float) -> None:
        """`counted_usd` is how much of this Iteration's spending `month` includes."""
        self._monthly_cap_usd = month.cap_usd
        self._others_usd = month.spent_usd - counted_usd

    def refusal(self, seat: Seat | None = None) -> str | None:
        """Why nothing more may be spent."""
        if self.closed_for or (room := self._room_usd) == inf:
            return self.closed_for
        if seat and not seat.is_priced:
            return unpriced("The cap on spending", seat)
        if room > 0:
            return None
        if self._cap_usd is not None and self.spent_usd >= self._cap_usd:
            reason = f"cost budget ${self._cap_usd:.6f} reached (spent ${self.spent_usd:.6f})"
        else:
            reason = f"the Project's monthly cap of ${self._monthly_cap_usd:g} reached"
        self.note_exhausted(reason)
        return reason

    def note_exhausted(self, reason: str) -> None:
        self.exhausted_reason = self.exhausted_reason or reason

    def note_sample(self, sort: Hashable, usd: float) -> None:
        self._dearest_usd[sort] = max(self._dearest_usd.get(sort, 0), usd)

    @asynccontextmanager
    async def admitting(self, sort: Hashable) -> AsyncIterator[None]:
        """Near a cap, fewer samples run at once, so that together they overshoot it by one.

        Each is expected to cost what the dearest of its `sort` did, and the first of one, anything.
        """
        async with self._turn:
            while self._under_way and not self._has_room_for_another():
                self._settled.clear()
                await self._settled.wait()
        self._under_way[sort] += 1
        try:
            yield
        finally:
            self._under_way -= Counter([sort])
            self._settled.set()

    def _has_room_for_another(self) -> bool:
        if (room := self._room_usd) == inf:
            return True
        dearest = self._dearest_usd
        return sum(count * dearest.get(sort, inf) for sort, count in self._under_way.items()) < room

    @property
    def _room_usd(self) -> float:
        own = inf if self._cap_usd is None else self._cap_usd
        monthly = inf if self._monthly_cap_usd is None else self._monthly_cap_usd - self._others_usd
        # Rounded, or ten calls of $0.10 would leave room in a dollar.
        return round(min(own, monthly) - self.spent_usd, 10)
