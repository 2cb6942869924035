"""Landlock's three system calls: https://docs.kernel.org/userspace-api/landlock.html

Every workspace starts by making them, 65,000 times if a port is closed, so they are made directly.
"""

import os
import stat
import struct
from collections.abc import Collection, Iterable
from contextlib import suppress

from runs.workspaces.confinement.kernel import call, call_with_each

SCOPES_ABI = 6
"""Before it, a command could signal the worker."""
SOCKETS_ABI = 9
"""Before it, a command could connect to any Unix socket that has a path."""

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = 1
_PATH_RULE, _PORT_RULE = 1, 2

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1 << 0, 1 << 1, 1 << 2, 1 << 3
REMOVE_FILE, MAKE_REG = 1 << 5, 1 << 8
TRUNCATE, IOCTL_DEV, RESOLVE_UNIX = 1 << 14, 1 << 15, 1 << 16
READ = EXECUTE | READ_FILE | READ_DIR
EVERYTHING = (RESOLVE_UNIX << 1) - 1
_FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV | RESOLVE_UNIX
_CONNECT_TCP = 1 << 1
_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11


def kernel_abi() -> int:
    try:
        return call("syscall", _CREATE_RULESET, None, 0, _ASK_VERSION)
    except OSError:
        return 0


def restrict(grants: Iterable[tuple[str, int]], closed_ports: Collection[int], abi: int) -> None:
    """Leave this process and its descendants only the granted rights below each path."""
    handled = EVERYTHING if abi >= SOCKETS_ABI else EVERYTHING & ~RESOLVE_UNIX
    network = _CONNECT_TCP if closed_ports else 0
    attributes = struct.pack("QQQ", handled, network, _SIGNALS_AND_ABSTRACT_SOCKETS)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path, rights in grants:
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                _allow(ruleset, path, rights & handled)
        if closed_ports:  # Landlock can only allow.
            ports = set(range(2**16)).difference(closed_ports)
            rules = (struct.pack("QQ", _CONNECT_TCP, port) for port in ports)
            call_with_each(_ADD_RULE, ruleset, _PORT_RULE, rules)
        call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISLNK(mode):  # What a link leads to needs a grant of its own.
            rights = rights if stat.S_ISDIR(mode) else rights & _FOR_FILES
            rule = struct.pack("=Qi", rights, descriptor)
            call("syscall", _ADD_RULE, ruleset, _PATH_RULE, rule, 0)
    finally:
        os.close(descriptor)
