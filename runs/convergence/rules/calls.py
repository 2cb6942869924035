"""Asking the Panel: many calls at once, within the cap, with every failure kept."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from runs.agents.conversation import Failure
from runs.convergence.rules.panel import Ask
from runs.convergence.rules.results import FailedCall, Outcome
from runs.states import ErrorCode

A = TypeVar("A", bound=Ask)
T = TypeVar("T")


class Halt(NamedTuple):
    outcome: Outcome
    reason: str


class Calls:
    def __init__(self, cap: int) -> None:
        self.made = 0
        self.halt: Halt | None = None
        """Why no further call is made."""
        self._cap = cap
        self._failures: list[FailedCall] = []

    @property
    def left(self) -> int:
        return self._cap - self.made

    @property
    def failures(self) -> tuple[FailedCall, ...]:
        """In an order that does not depend on which call ended first."""
        return tuple(sorted(self._failures, key=lambda each: (each.round, each.call)))

    def reserve(self, count: int) -> bool:
        """All or none: a part of the calls that an answer needs would be paid for in vain."""
        if not self.halt and count > self.left:
            reason = f"It needs at least {self.made + count:,} calls; max_calls is {self._cap:,}."
            self.halt = Halt(Outcome.BUDGET, reason)
        if not self.halt:
            self.made += count
        return not self.halt

    async def ask(self, call: Callable[[A], Awaitable[T]], asks: Sequence[A]) -> list[T | Failure]:
        return await together(self._answer(call, ask) for ask in asks)

    async def _answer(self, call: Callable[[A], Awaitable[T]], ask: A) -> T | Failure:
        try:
            return await call(ask)
        except Failure as failure:
            code, message = failure.code, failure.message
            self._failures.append(
                FailedCall(ask.id, ask.role, ask.round, ask.item.id, ask.model, code.value, message)
            )
            if code is ErrorCode.CANCELLED:
                self.halt = Halt(Outcome.CANCELLED, message)
            elif code is ErrorCode.PROVIDER_BUDGET_EXCEEDED:
                self.halt = self.halt or Halt(Outcome.BUDGET, message)
            return failure


async def together(work: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """The results in order. The first exception stops the rest, and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in work]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors
    return [task.result() for task in tasks]
