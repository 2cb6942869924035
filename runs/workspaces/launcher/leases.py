"""Ending a command whose worker has fallen silent, before another worker is given its mutex."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from runs.workspaces.launcher.processes import Family

_LOOK_SECONDS = 0.2
_GRACE_SECONDS = 0.9


def has_lapsed(lease: str) -> bool:
    """The worker keeps moving this file's time of modification into the future."""
    try:
        return bool(lease) and os.stat(lease).st_mtime < time.time()
    except OSError:
        return True


@contextmanager
def held_to(lease: str, family: Family) -> Iterator[threading.Event]:
    """The Event is set before any signal is sent, so that no exit code passes for a verdict."""
    lapsed, over = threading.Event(), threading.Event()

    def watch() -> None:
        while not has_lapsed(lease):
            if over.wait(_LOOK_SECONDS):
                return
        lapsed.set()
        family.signal(signal.SIGTERM)
        while not over.wait(_GRACE_SECONDS):
            family.signal(signal.SIGKILL)

    # A thread, since the launcher itself may be stuck sending output to a paused worker.
    thread = threading.Thread(target=watch)
    if lease:
        thread.start()
    try:
        yield lapsed
    finally:
        over.set()
        if lease:
            thread.join()
