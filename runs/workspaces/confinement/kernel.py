"""The system calls that Python has no function for."""

import ctypes
import os
import struct
from collections.abc import Iterable

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library that answers -1 and sets errno when it fails."""
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, function)(*words)
    if result == -1:
        raise _last_error()
    return result


def call_with_each(number: int, first: int, second: int, records: Iterable[bytes]) -> None:
    """Make one system call for each record, without converting the other arguments anew."""
    syscall = _libc.syscall
    word, one, two, zero = map(ctypes.c_long, (number, first, second, 0))
    for record in records:
        if syscall(word, one, two, record, zero) == -1:
            raise _last_error()


def adopt_orphans() -> None:
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def drop_capabilities() -> None:
    """For good: not even root gets them back by starting a program."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    call("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))


def hide_memory() -> None:
    """Keep other processes of the same user from this one's memory and descriptors."""
    call("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)


def _last_error() -> OSError:
    number = ctypes.get_errno()
    return OSError(number, os.strerror(number))
