"""What a worker lets commands reach, and whether this system can hold them to it."""

import platform
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from runs.workspaces.confinement import kernel

SCOPES_ABI = 6
"""Before it, a command could signal the worker."""
_MACHINES = ("x86_64", "aarch64")


class Confinement(NamedTuple):
    """On top of the workspace, the system and the toolchains on PATH. Paths are absolute."""

    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    """Out of reach even inside a granted folder. A workspace inside one of these still works."""
    closed_ports: tuple[int, ...] = ()
    """TCP ports, on any host. Other programs' Unix sockets are closed unless they are writable."""


class Availability(NamedTuple):
    reason: str = ""
    """Why confinement is unavailable, to follow "because"."""

    def __bool__(self) -> bool:
        return not self.reason


@cache
def confinement_available() -> Availability:
    """Whether every rule can be enforced. No command is ever confined in part."""
    if sys.platform != "linux":
        return Availability("it needs Linux")
    if platform.machine() not in _MACHINES or sys.maxsize < 2**32:
        return Availability("it needs a 64-bit Python on x86-64 or ARM")
    if not (abi := kernel.landlock_abi()):
        return Availability("Landlock is missing from this kernel, or is turned off")
    if abi < SCOPES_ABI:
        return Availability(f"it needs Landlock ABI {SCOPES_ABI} (Linux 6.12), and this is {abi}")
    if "user_notif" not in _setting("seccomp/actions_avail"):
        return Availability("this kernel has no seccomp filters")
    if _setting("yama/ptrace_scope") in ("2", "3"):
        return Availability("kernel.yama.ptrace_scope is above 1")
    return Availability()


def _setting(name: str) -> str:
    path = Path("/proc/sys/kernel", name)
    return path.read_text().strip() if path.exists() else ""
