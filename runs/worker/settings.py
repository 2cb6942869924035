"""What an admin says on the command line of `worker` or `serve`."""

from collections.abc import Sequence
from typing import NamedTuple

DRAIN_SECONDS = 60


class WorkerSettings(NamedTuple):
    """Survives a trip through JSON, to the worker that `serve` starts."""

    slots: int
    labels: Sequence[str] = ()
    readable: Sequence[str] = ()
    """Absolute paths that every command may read, besides the usual ones."""
    writable: Sequence[str] = ()
    passed: Sequence[str] = ()
    """The names of further variables of the worker that setups get."""
    drain_seconds: int = DRAIN_SECONDS
    """How long its work may go on after SIGTERM."""
    workspace_gib: float | None = None
    """The most disk for idle workspaces. With None, it depends on the disk."""
