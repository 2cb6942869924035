"""The threads on which conversations block to read the database."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from django.db import InterfaceError, OperationalError, connection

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
