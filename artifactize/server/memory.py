"""Keeping a process no larger than what it holds."""

import ctypes

from runs.trees.limits import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def give_back_large_buffers() -> None:
    """By default glibc keeps freed buffers of up to 32 MiB, apart for each of many threads."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 2 * MIB)
        mallopt(_M_TRIM_THRESHOLD, 4 * MIB)
