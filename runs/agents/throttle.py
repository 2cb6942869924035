"""Slowing down everyone who talks to one provider."""

import random
import threading
import time

LONGEST_BACKOFF = 8.0
LONGEST_PAUSE = 120.0
"""After this the provider is asked again, so that one wild header cannot close it for days."""


class Throttle:
    """One for each provider in a process. Any thread or event loop may use it."""

    def __init__(self, *, first_backoff: float = 0.5) -> None:
        self._first_backoff = first_backoff
        self._resumes_at = 0.0
        self._lock = threading.Lock()

    @property
    def seconds_left(self) -> float:
        return max(0.0, self._resumes_at - time.monotonic())

    def pause(self, seconds: float) -> None:
        """Never shortens a pause that has begun."""
        with self._lock:
            resumes_at = time.monotonic() + min(seconds, LONGEST_PAUSE)
            self._resumes_at = max(self._resumes_at, resumes_at)

    def backoff(self, failures: int) -> float:
        """How long to wait when the provider has not said."""
        doubled = self._first_backoff * 2.0 ** (failures - 1)
        return min(doubled, LONGEST_BACKOFF) * random.uniform(0.75, 1)
