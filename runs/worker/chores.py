"""What a worker does now and then, on a thread of its own so that no Run waits for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from django.db import InterfaceError, OperationalError, connection

from runs.clock import clock

logger = logging.getLogger(__name__)
LIVELY_SECONDS = 5
IDLE_SECONDS = 4
STOP_SECONDS = 2


@dataclass
class Chore:
    sweep: Callable[[datetime], object]
    seconds: float
    """Between two sweeps, for a while after any change."""
    idle_seconds: float = IDLE_SECONDS
    """Otherwise, if that is longer."""
    done_at: float = float("-inf")


class Chores:
    def __init__(self) -> None:
        self._chores: Sequence[Chore] = ()
        self._lively_from = self._lively_until = 0.0
        self._changed = threading.Event()
        self._ended = False

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="chores", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended = True
            self.assign(())
            thread.join(STOP_SECONDS)

    def assign(self, chores: Sequence[Chore]) -> None:
        self._chores = chores
        self.stir()
        self._changed.set()

    def stir(self) -> None:
        """Something has changed. It is cheap, and for any thread."""
        now = time.monotonic()
        was_idle, self._lively_until = now > self._lively_until, now + LIVELY_SECONDS
        if was_idle:
            self._lively_from = now
            self._changed.set()

    def _run(self) -> None:
        while not self._ended:
            self._changed.clear()
            chore = min(self._chores, key=self._due, default=None)
            if chore and self._due(chore) <= time.monotonic():
                _sweep(chore)
            else:
                self._changed.wait(self._due(chore) - time.monotonic() if chore else None)
        connection.close()

    def _due(self, chore: Chore) -> float:
        idle = chore.done_at + max(chore.seconds, chore.idle_seconds)
        # Not at the first change, when they would all compete with the Run that made it.
        lively = max(chore.done_at, self._lively_from) + chore.seconds
        return min(idle, lively) if lively <= self._lively_until else idle


def _sweep(chore: Chore) -> None:
    try:
        chore.sweep(clock.now())
    except (OperationalError, InterfaceError) as error:
        logger.info("A chore has to wait for the database: %s", error)
        connection.close()
    except Exception:  # The other chores and the Runs go on.
        logger.exception("A chore failed.")
        connection.close()
    chore.done_at = time.monotonic()
