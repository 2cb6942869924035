"""What all the conversations of one worker share."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self, TypeVar

from runs.agents.conversation import Budget, Task
from runs.agents.dockets import read_dockets
from runs.agents.lines import Lines
from runs.agents.loop import converse
from runs.agents.readers import Gathering
from runs.agents.records import Bill
from runs.agents.scribe import LIVE_SECONDS, Scribe
from runs.agents.throttle import Throttle
from runs.agents.tools.commands import ToolJob
from runs.agents.wire.transport import Clients
from runs.projects.access import Rights
from runs.workspaces.jobs import Ending

A = TypeVar("A")
RunTool = Callable[[Rights, ToolJob], Awaitable[Ending]]
"""Runs a command tool with the rights of its Run."""


class Switchboard:
    """It lives on one event loop. Through it, a provider's limit and pauses bind everyone."""

    def __init__(self, run_tool: RunTool, worker_id: str) -> None:
        self.worker_id = worker_id
        self.draining = False
        """Set it from any thread. Work that can be handed on then starts no further call."""
        self.scribe = Scribe()
        self.clients = Clients()
        self.dockets = Gathering(read_dockets)
        self.run_tool = run_tool
        self.lines = Lines(worker_id)
        self._jobs: Counter[str] = Counter()
        self._throttles: defaultdict[tuple[str, ...], Throttle] = defaultdict(Throttle)

    async def converse(self, task: Task[A], budget: Budget, bill: Bill, session: str) -> A:
        """The timeout starts once the provider has room. Raises Failure."""
        model = replace(bill.model, secrets=bill.account.secrets)
        throttle = self._throttles[model.provider, model.base_url, model.key]
        async with self.lines.to(model):
            return await converse(
                model, task, budget, bill, throttle, session=session, clients=self.clients
            )

    async def join(self, job: str, work: Callable[[Self], Awaitable[None]]) -> None:
        """Take part in a Convergence or an Iteration, unless this worker already does."""
        if not (self._jobs[job] or self.draining):
            with self.engaged_in(job):
                await work(self)

    @contextmanager
    def engaged_in(self, job: str) -> Iterator[None]:
        self._jobs[job] += 1
        try:
            yield
        finally:
            self._jobs -= Counter([job])

    async def rest(self, seconds: float) -> None:
        """It ends early when the worker drains."""
        until = time.monotonic() + seconds
        while not self.draining and (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, LIVE_SECONDS))

    async def aclose(self) -> None:
        await self.lines.aclose()
        await self.clients.aclose()
