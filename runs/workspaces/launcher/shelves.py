"""Moving files between a workspace and a shelf beside it, which commands cannot reach."""

import os
import stat
from contextlib import suppress

from runs.workspaces.removal import remove


def shelves_of(workspace: str) -> str:
    return f"{workspace}.shelves"


def take_out(path: str, shelved: str) -> None:
    """Move what is at `path` to the shelf, unless a command has made that impossible."""
    with suppress(OSError):
        if _has_plain_parents(path):
            if stat.S_ISDIR(mode := os.lstat(path).st_mode):
                os.chmod(path, mode | stat.S_IRWXU)  # A folder must be writable to be moved.
            os.rename(path, shelved)


def put_back(shelved: str, path: str) -> None:
    if os.path.lexists(shelved) and _has_plain_parents(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        remove(path)
        os.rename(shelved, path)


def _has_plain_parents(path: str) -> bool:
    parent = os.path.dirname(path)
    return os.path.realpath(parent) == parent
