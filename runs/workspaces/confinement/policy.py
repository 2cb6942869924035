"""What a worker lets commands reach, and whether this system can hold them to it."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import NamedTuple

from runs.workspaces.confinement import kernel, landlock, seccomp
from runs.workspaces.confinement.grants import Rules
from runs.workspaces.confinement.toolchains import system_folders
from runs.workspaces.environment import search_path, toolchain_homes

_PTRACE_SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")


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
    if os.uname().machine not in seccomp.MACHINES or sys.maxsize < 2**32:
        return Availability("it needs a 64-bit Python on x86-64 or ARM")
    if not (abi := landlock.kernel_abi()):
        return Availability("Landlock is missing from this kernel, or is turned off")
    if abi < landlock.SCOPES_ABI:
        return Availability(f"it needs Linux 6.12, and this kernel's Landlock has only ABI {abi}")
    if _PTRACE_SCOPE.exists() and int(_PTRACE_SCOPE.read_text()) > 1:
        return Availability("kernel.yama.ptrace_scope is above 1")
    with ThreadPoolExecutor(1) as throwaway:  # A filter binds only the thread that installs it.
        if error := throwaway.submit(_try_filter).exception():
            return Availability(f"a seccomp filter cannot be installed here ({error})")
    return Availability()


def rules_for(confinement: Confinement) -> Rules:
    home = os.path.realpath(os.path.expanduser("~"))
    system = system_folders(search_path(), home, tuple(toolchain_homes().values()))
    readable, writable, denied = (list(map(os.path.realpath, paths)) for paths in confinement[:3])
    ports = list(confinement.closed_ports)
    return Rules(system, home, readable, writable, denied, ports, landlock.kernel_abi())


def _try_filter() -> None:
    """It fails where something else, such as a sandbox around the worker, brokers calls already."""
    kernel.drop_capabilities()
    os.close(seccomp.install([], unix_sockets=True))
