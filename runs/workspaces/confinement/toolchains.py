"""The folders that the programs on PATH need, without the private files that lie beside them."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from runs.workspaces.confinement.grants import is_within

_SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/proc", "/sys"),
    *("/nix/store", "/gnu/store", "/var/cache/fontconfig"),
    *("/etc/resolv.conf", "/run/systemd/resolve"),  # The first is often a link that leaves /etc.
)
_PROGRAM_FOLDERS = ("bin", "sbin", "shims")
_INSTALLATION_MARKS = ("pyvenv.cfg", "conda-meta", "go.env", "jmods", "Cellar")
_INSTALLATION_PARTS = ("lib", "lib64", "libexec", "include", "share")


@cache
def system_folders(search_path: str, home: str, managers: tuple[str, ...]) -> list[str]:
    """`managers` are the folders of version managers, such as rustup."""
    found = {os.path.realpath(path) for path in (*_SYSTEM, *managers, sys.prefix, sys.base_prefix)}
    found -= {os.path.join(home, ".local")}
    pending = [os.path.realpath(each) for each in search_path.split(os.pathsep) if each[:1] == "/"]
    seen = set()
    while pending:
        if (folder := pending.pop()) in seen:
            continue
        seen.add(folder)
        found.update(_installation(folder, home))
        for program in _linked_from(folder):
            if is_within(program, found):
                continue
            parent = os.path.dirname(program)
            if os.path.basename(parent) in _PROGRAM_FOLDERS:
                pending.append(parent)
            else:
                found.add(parent if is_within(parent, ["/opt"]) and parent != "/opt" else program)
    return sorted(path for path in found if os.path.exists(path))


def _installation(folder: str, home: str) -> Iterator[str]:
    yield folder
    prefix, name = os.path.split(folder)
    if name not in _PROGRAM_FOLDERS or prefix in ("/", home, os.path.join(home, ".local")):
        return
    if any(os.path.exists(os.path.join(prefix, mark)) for mark in _INSTALLATION_MARKS):
        yield prefix
    else:  # Not all of it: ~/.cargo holds a token beside its bin.
        yield from (os.path.realpath(os.path.join(prefix, part)) for part in _INSTALLATION_PARTS)


def _linked_from(folder: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() and os.path.isfile(entry) and os.access(entry, os.X_OK):
                yield os.path.realpath(entry)
