"""Giving freed memory back to the system. After a large Run, glibc would keep over 100 MiB."""

import ctypes
import gc
import threading
import time
from collections.abc import Callable

UNUSED_SECONDS = 15 * 60
"""What a Run can make again in a few seconds is kept for this long."""
QUIET_SECONDS = 3
BUSY_CPU_SECONDS = 0.1
WORTH_CPU_SECONDS = 0.5
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_REUSED_BYTES = 16 * 2**20


def share_one_heap() -> None:
    """Call it before any thread starts: glibc gives each a heap, whose top `release` cannot trim.

    With one heap, a pack of files reuses the memory of the last, which is cheaper than new pages.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, _REUSED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 3 * _REUSED_BYTES)


def release() -> None:
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it.
        trim(0)


def settle_in(forget: Callable[[], bool]) -> None:
    """For a server process that has started.

    It releases memory whenever it falls quiet after work, or `forget` frees something.
    """
    gc.freeze()
    # A full collection walks every cached plan, and by default follows most large pages and Runs.
    gc.set_threshold(20_000, 2, 100)
    threading.Thread(target=_watch, args=[forget], name="memory", daemon=True).start()


def _watch(forget: Callable[[], bool]) -> None:
    released_at = used = time.process_time()
    while True:
        time.sleep(QUIET_SECONDS)
        before, used = used, time.process_time()
        has_worked = used - released_at > WORTH_CPU_SECONDS
        if forget() or (has_worked and used - before < BUSY_CPU_SECONDS):
            release()
            released_at = used = time.process_time()
