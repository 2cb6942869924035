"""What an admin says on the command line of `worker` or `serve`."""

from collections.abc import Sequence
from typing import NamedTuple


class WorkerSettings(NamedTuple):
    """Survives a trip through JSON, to the worker that `serve` starts."""

    slots: int
    labels: Sequence[str] = ()
    readable: Sequence[str] = ()
    """Absolute paths that every command may read, besides the usual ones."""
    writable: Sequence[str] = ()
    passed: Sequence[str] = ()
    """The names of further variables of the worker that setups get."""
