"""Giving freed memory back to the system. After a large Run, glibc would keep over 100 MiB."""

import ctypes
import gc
import threading
import time

QUIET_SECONDS = 3
BUSY_CPU_SECONDS = 0.1
WORTH_CPU_SECONDS = 0.5


def release() -> None:
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)


def release_when_idle() -> None:
    """From now on, each time that this process has worked and then fallen quiet."""
    threading.Thread(target=_watch, name="memory", daemon=True).start()


def _watch() -> None:
    released_at = used = time.process_time()
    while True:
        time.sleep(QUIET_SECONDS)
        before, used = used, time.process_time()
        if used - before < BUSY_CPU_SECONDS and used - released_at > WORTH_CPU_SECONDS:
            release()
            released_at = used = time.process_time()
