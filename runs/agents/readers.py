"""The threads on which conversations block to read the database."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

K = TypeVar("K")
P = ParamSpec("P")
T = TypeVar("T")


class Readers(ThreadPoolExecutor):
    """Each keeps its connection. Work that finds it broken by a restart is done once more."""

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        def reconnecting() -> T:
            try:
                return work(*args, **kwargs)
            except (OperationalError, InterfaceError):
                connection.close()
            return work(*args, **kwargs)

        return super().submit(reconnecting)


class Gathering(Generic[K, T]):
    """Reads for all who have asked since its last read began. It lives on one event loop."""

    def __init__(self, read: Callable[[Sequence[K]], Sequence[T]]) -> None:
        self._read = read
        self._waiting: list[tuple[K, asyncio.Future[T]]] = []
        self._reading: asyncio.Task[None] | None = None

    async def get(self, key: K) -> T:
        found: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._waiting.append((key, found))
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(self._read_all())
        return await found

    async def _read_all(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            try:
                values = await asyncio.to_thread(self._read, [key for key, _ in group])
            except Exception as error:
                for _, found in group:
                    if not found.done():
                        found.set_exception(error)
                continue
            for (_, found), value in zip(group, values, strict=True):
                if not found.done():
                    found.set_result(value)
