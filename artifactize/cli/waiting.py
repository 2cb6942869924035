"""Waits that outlast a restart of the server."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any, TypeVar

from artifactize.cli.client import Client, Unreachable
from artifactize.cli.output import warn

T = TypeVar("T")

POLL_SECONDS = 25
"""Shorter than a proxy's usual patience."""
OUTAGE_SECONDS = 60
_RETRY_SECONDS = 0.25


class Wait:
    def __init__(self, client: Client, timeout: float | None) -> None:
        self._client = client
        self._deadline = time.monotonic() + (math.inf if timeout is None else timeout)

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._deadline

    def poll(self, path: str, longest: float = POLL_SECONDS, **query: object) -> Any:
        """The server's next answer, or None if the time ran out while it was away."""
        # After an outage it asks for an answer at once, so that the next outage is timed anew.
        waits = chain([min(max(self._deadline - time.monotonic(), 0), longest)], repeat(0))
        try:
            return self.insist(lambda: self._client.poll(path, next(waits), **query))
        except Unreachable:
            if self.is_over:
                return None
            raise

    def get(self, path: str) -> Any:
        return self.insist(lambda: self._client.get(path))

    def insist(self, call: Callable[[], T], *, if_met: bool = False) -> T:
        """For a call that does no harm if it is made twice.

        `if_met` gives up at once on a server that was never there: it may not have been started.
        """
        give_up_at = None
        while True:
            try:
                return call()
            except Unreachable:
                is_absent = if_met and not self._client.has_met_server
                if is_absent or self.is_over or (give_up_at and time.monotonic() > give_up_at):
                    raise
                if give_up_at is None:
                    give_up_at = time.monotonic() + OUTAGE_SECONDS
                    warn(f"Lost the server. Trying again for {OUTAGE_SECONDS} s.")
                time.sleep(_RETRY_SECONDS)


def how_to_go_on(run_id: str) -> str:
    return (
        f"The Run goes on. Follow it with `artifactize run show {run_id} --wait`, "
        f"or end it with `artifactize run cancel {run_id}`."
    )


@contextmanager
def leaving_it_running(run_id: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        warn(f"\n{how_to_go_on(run_id)}")
        raise
