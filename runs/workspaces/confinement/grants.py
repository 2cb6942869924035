"""From rules to Landlock's grants. It cannot deny, so a folder is granted around what it hides."""

import os
import stat
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from runs.workspaces.confinement import kernel, landlock, seccomp
from runs.workspaces.confinement.broker import BROKERED

_SETTINGS = "/etc"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
_USE = landlock.READ_FILE | landlock.WRITE_FILE | landlock.TRUNCATE
# Semaphores live here under random names. Without a listing, a command finds only its own.
_SHARED_MEMORY = "/dev/shm"


class Rules(NamedTuple):
    """A Confinement as a launcher gets it, with every link resolved."""

    system: list[str]
    """With the toolchains. Unlike what an admin grants, none of these opens `home` as a whole."""
    home: str
    readable: list[str]
    writable: list[str]
    denied: list[str]
    closed_ports: list[int]
    abi: int


class Grants:
    def __init__(self, rules: Rules, workspace: str) -> None:
        self._rules = rules
        self._workspace = workspace
        self._split: dict[str, int] = {}  # Each folder that is granted in parts, and its time.
        private = [*rules.denied, rules.home, *_private(_SETTINGS)]
        self.paths = [(workspace, landlock.EVERYTHING)]
        for paths, rights, hidden in (
            ([_SETTINGS], landlock.READ_DIR, rules.denied),
            (rules.system, landlock.READ, private),
            (_DEVICES, _USE, rules.denied),
            ([_SHARED_MEMORY], _USE | landlock.MAKE_REG | landlock.REMOVE_FILE, rules.denied),
            (rules.readable, landlock.READ, rules.denied),
            (rules.writable, landlock.EVERYTHING, rules.denied),
        ):
            for path in paths:
                if not is_within(path, rules.denied):
                    self.paths += [(part, rights) for part in self._around(path, hidden)]

    def enforce(self) -> int:
        """Confine this process and its descendants. Returns the listener for a Broker."""
        landlock.restrict(self.paths, self._rules.closed_ports, self._rules.abi)
        kernel.hide_memory()
        return seccomp.install(list(BROKERED), unix_sockets=self._rules.abi >= landlock.SOCKETS_ABI)

    def are_current(self) -> bool:
        """A grant is for one inode, so a replaced /etc/resolv.conf needs a new one."""
        return all(_modified(folder) == time for folder, time in self._split.items())

    def may_change(self, path: str) -> bool:
        if is_within(path, [self._workspace]):
            return True
        return is_within(path, self._rules.writable) and not is_within(path, self._rules.denied)

    def _around(self, path: str, hidden: Collection[str]) -> Iterator[str]:
        below = [each for each in hidden if is_within(each, [path])]
        if not below:
            yield path
        elif path not in below:
            self._split[path] = _modified(path)
            with suppress(OSError):
                for name in os.listdir(path):
                    yield from self._around(os.path.join(path, name), below)


def is_within(path: str, folders: Collection[str]) -> bool:
    return any(f"{path}/".startswith(folder.rstrip("/") + "/") for folder in folders)


def _private(folder: str) -> Iterator[str]:
    """What the worker's user may read and others may not, such as root's /etc/shadow."""
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):
                if entry.is_symlink():
                    continue
                if not entry.stat().st_mode & stat.S_IROTH:
                    if os.access(entry, os.R_OK) or os.access(entry, os.X_OK):
                        yield entry.path
                elif entry.is_dir():
                    yield from _private(entry.path)


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0
