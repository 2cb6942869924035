"""Storing what reviews say and spend, and holding them to the caps on spending."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, TypeVar

from django.db import connection, transaction
from django.utils import timezone

from runs.agents.conversation import Failure, Json, Model, Usage
from runs.agents.meter import BYTES_PER_TOKEN
from runs.agents.prices import cost_of
from runs.database import Row, insert_many
from runs.models import Call, Execution, ModelTerms, Topic, TranscriptEvent
from runs.projects.models import Project
from runs.states import ErrorCode

T = TypeVar("T")
LIVE_SECONDS = 0.2
"""How far a live transcript may lag."""
MOST_TOKENS = 10**10
"""A count past this is nonsense, and might not fit its column."""


class Account(NamedTuple):
    """Whose record and whose money an attempt's are."""

    project: int
    run: str
    execution: str
    attempt: int
    max_cost_usd: float | None


class Scribe:
    """One thread writes for all of a worker's reviews, many rows to a commit."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "scribe")
        self._events: deque[Row] = deque()
        self._calls: deque[Row] = deque()
        self._timer: asyncio.TimerHandle | None = None

    def add_event(self, row: Row) -> None:
        self._events.append(row)
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(LIVE_SECONDS, self._write_soon)

    def add_call(self, row: Row) -> None:
        self._calls.append(row)

    async def then(self, work: Callable[[], T]) -> T:
        """Do `work` on the scribe's thread, once all that has been added is stored."""

        def write_then_work() -> T:
            self._write()
            return work()

        return await asyncio.wrap_future(self._thread.submit(write_then_work))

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
                insert_many(TranscriptEvent, events)
                insert_many(Call, calls)
                Topic.touch(Topic.of_log(row["execution_id"]) for row in events)
        except Exception:
            connection.close()
            self._events.extend(events)
            self._calls.extend(calls)
            raise


def _drain(rows: deque[Row]) -> Iterator[Row]:
    for _ in range(len(rows)):
        yield rows.popleft()


@dataclass
class Record:
    """The Witness of one attempt."""

    scribe: Scribe
    account: Account
    model: Model
    terms: ModelTerms | None
    priced: bool
    characters: int = 0
    """Of the conversation so far."""

    async def permit_call(self) -> None:
        if cause := await self.scribe.then(self._cap_in_the_way):
            raise Failure(ErrorCode.PROVIDER_BUDGET_EXCEEDED, cause)

    async def record(self, event: Json) -> None:
        self.characters += len(str(event))
        self.scribe.add_event(self._whose() | {"index": event["index"], "body": event})

    async def charge(self, usage: Usage | None) -> None:
        if usage and max(usage) > MOST_TOKENS:
            usage = None
        cost = cost_of(usage, self.model, self.terms) if usage else None
        guess = Usage(self.characters // BYTES_PER_TOKEN)
        counted = cost_of(guess, self.model, self.terms) if cost is None else cost
        self.scribe.add_call(
            self._whose()
            | {"project_id": self.account.project, "run_id": self.account.run}
            | {"provider": self.model.provider, "model": self.model.name}
            | (usage or Usage())._asdict()
            | {"cost_usd": cost, "counted_usd": counted or 0, "created_at": timezone.now()}
        )

    async def waiting(self, note: str) -> None:
        execution = Execution(pk=self.account.execution, attempt=self.account.attempt)
        await self.scribe.then(lambda: execution.announce_wait(note))

    def _whose(self) -> dict[str, object]:
        return {"execution_id": self.account.execution, "attempt": self.account.attempt}

    def _cap_in_the_way(self) -> str | None:
        project, run, _, _, run_cap = self.account
        monthly_cap = Project.objects.values_list("monthly_cap_usd", flat=True).get(pk=project)
        this_month = Call.objects.filter(project=project).in_month_of(timezone.now())
        for name, cap, calls in (
            ("--max-cost-usd", run_cap, Call.objects.filter(run=run)),
            ("The Project's monthly cap", monthly_cap, this_month),
        ):
            if cap is None:
                continue
            if not self.priced:
                return (
                    f"{name} cannot be kept, because the price of {self.model.provider}/"
                    f"{self.model.name} is unknown. An admin can set it under Model terms."
                )
            if (spent := calls.counted_cost()) >= Decimal(str(cap)):
                return f"{name} is ${float(cap):g}, and ${spent:.4f} has been spent."
        return None
