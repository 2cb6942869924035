"""What an operator's signals ask of a worker."""

import math
import signal
import time
from collections.abc import Callable


class Signals:
    """A first SIGTERM asks it to drain. A second, SIGINT or SIGHUP asks it to stop at once."""

    def __init__(self, drain_seconds: float) -> None:
        self._drain_seconds = drain_seconds
        self._deadline = math.inf
        self.wake: Callable[[], None] = lambda: None

    @property
    def leaving(self) -> bool:
        return self._deadline < math.inf

    @property
    def overdue(self) -> bool:
        return time.monotonic() >= self._deadline

    def install(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._hear)

    def _hear(self, number: int, _: object) -> None:
        drains = number == signal.SIGTERM and not self.leaving
        self._deadline = time.monotonic() + (self._drain_seconds if drains else 0)
        self.wake()
