"""What all the conversations of one worker share."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from runs.agents.conversation import Budget, Model, Task
from runs.agents.loop import converse
from runs.agents.records import Bill
from runs.agents.scribe import Scribe
from runs.agents.throttle import Throttle
from runs.agents.tools.commands import ToolJob
from runs.agents.wire.transport import Clients
from runs.projects.access import Rights
from runs.workspaces.jobs import Ending

A = TypeVar("A")
RunTool = Callable[[Rights, ToolJob], Awaitable[Ending]]
"""Runs a command tool with the rights of its Run."""


class Lines:
    """A first-come queue for each provider, which lets `max_concurrent` through."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, int], asyncio.Semaphore] = {}

    def to(self, model: Model) -> asyncio.Semaphore:
        limit = model.max_concurrent
        return self._lines.setdefault((model.provider, limit), asyncio.Semaphore(limit))


class Switchboard:
    """It lives on one event loop. Through it, a provider's limit and pauses bind everyone."""

    def __init__(self, run_tool: RunTool, worker_id: str = "") -> None:
        self.worker_id = worker_id
        self.draining = False
        """Set it from any thread. Work that can be handed on then starts no further call."""
        self.scribe = Scribe()
        self.clients = Clients()
        self.run_tool = run_tool
        self._lines = Lines()
        self._throttles: defaultdict[tuple[str, ...], Throttle] = defaultdict(Throttle)

    async def converse(self, task: Task[A], budget: Budget, bill: Bill, session: str) -> A:
        """The timeout starts once the provider has room. Raises Failure."""
        model = replace(bill.model, secrets=bill.account.secrets)
        throttle = self._throttles[model.provider, model.base_url, model.key]
        async with self._lines.to(model):
            return await converse(
                model, task, budget, bill, throttle, session=session, clients=self.clients
            )

    async def aclose(self) -> None:
        await self.clients.aclose()
