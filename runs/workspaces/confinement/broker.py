"""Changing files' modes and times for commands, since Landlock would let them change any file's.

The command waits while the launcher opens the file, checks where it is, and changes it through that
same descriptor. So nothing that the command swaps meanwhile matters. See seccomp_unotify(2).
"""

import ctypes
import errno
import fcntl
import os
import re
import stat
import struct
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import NamedTuple

from runs.workspaces.confinement.kernel import call
from runs.workspaces.confinement.seccomp import numbers

_RECEIVE, _SEND, _IS_VALID = 0xC0502100, 0xC0182101, 0x40082102
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _AT_EMPTY_PATH = -100, 0x100, 0x1000
_PATH_MAX = 4096
_OWN_PROCESS = re.compile(rb"^/proc/(?:self|thread-self)(?=/)|^/dev(?=/fd/)")


class _Signature(NamedTuple):
    """Which argument is which."""

    folder: int | None
    path: int | None
    value: int
    flags: int | None = None


BROKERED = {
    "chmod": _Signature(None, 0, 1),
    "fchmod": _Signature(0, None, 1),
    "fchmodat": _Signature(0, 1, 2),
    "fchmodat2": _Signature(0, 1, 2, 3),
    "utime": _Signature(None, 0, 1),
    "utimes": _Signature(None, 0, 1),
    "futimesat": _Signature(0, 1, 2),
    "utimensat": _Signature(0, 1, 2, 3),
}


class Broker:
    def __init__(self, listener: int, may_change: Callable[[str], bool]) -> None:
        self.listener = listener
        self._may_change = may_change
        self._names = {number: name for name, number in numbers().items()}

    def answer(self) -> None:
        """Serve the call that is waiting."""
        notification = bytearray(_NOTIFICATION.size)
        with suppress(FileNotFoundError):  # The caller was killed or interrupted.
            fcntl.ioctl(self.listener, _RECEIVE, notification)
            ticket, pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
            try:
                self._perform(ticket, pid, self._names[number], arguments)
                failure = 0
            except OSError as error:
                failure = error.errno or errno.EPERM
            except OverflowError:
                failure = errno.EFAULT
            fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", ticket, 0, -failure, 0))

    def _perform(self, ticket: int, pid: int, name: str, arguments: list[int]) -> None:
        folder, path, value, flags = (
            None if at is None else arguments[at] for at in BROKERED[name]
        )
        with ExitStack() as stack:
            caller = _Caller(pid, stack)
            file = f"/proc/self/fd/{caller.locate(folder, path, flags or 0)}"
            # Had it died, its id could be another process's by now.
            fcntl.ioctl(self.listener, _IS_VALID, struct.pack("Q", ticket))
            if not self._may_change(os.readlink(file)):
                raise PermissionError(errno.EACCES, "outside the workspace")
            if "chmod" in name:
                os.chmod(file, stat.S_IMODE(value or 0) & ~stat.S_ISUID)
                return
            times = caller.read(value, 16 if name == "utime" else 32) if value else None
            if name == "utimensat":
                call(name, _AT_FDCWD, file.encode(), times, 0)
            else:
                call("utime" if name == "utime" else "utimes", file.encode(), times)


class _Caller:
    def __init__(self, pid: int, stack: ExitStack) -> None:
        self._process = b"/proc/%d" % pid
        self._stack = stack
        self._memory = self._open(self._process + b"/mem", os.O_RDONLY)

    def read(self, address: int, size: int) -> bytes:
        return os.pread(self._memory, size, address).ljust(size, b"\0")

    def locate(self, folder: int | None, address: int | None, flags: int) -> int:
        """Open the file that the caller means."""
        start = _AT_FDCWD if folder is None else ctypes.c_int(folder).value
        place = self._process + (b"/cwd" if start == _AT_FDCWD else b"/fd/%d" % start)
        path = self.read(address, _PATH_MAX).partition(b"\0")[0] if address else b""
        if not path and (not address or flags & _AT_EMPTY_PATH):
            return self._open(place, os.O_PATH)
        mode = os.O_PATH | (os.O_NOFOLLOW if flags & _AT_SYMLINK_NOFOLLOW else 0)
        if path.startswith(b"/"):
            return self._open(_OWN_PROCESS.sub(self._process, path), mode)
        return self._open(path, mode, self._open(place, os.O_PATH))

    def _open(self, path: bytes, mode: int, folder: int | None = None) -> int:
        descriptor = os.open(path, mode, dir_fd=folder)
        self._stack.callback(os.close, descriptor)
        return descriptor
