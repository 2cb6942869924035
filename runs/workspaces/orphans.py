"""Finding what a killed worker or launcher left behind.

Several workers may share a folder. Each Pool has a subfolder of its own, which it keeps locked,
and the system drops that lock however the worker ends.
"""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from time import monotonic, sleep

import psutil

from runs.workspaces.environment import MARKER
from runs.workspaces.removal import remove

_PATIENCE_SECONDS = 5


def reap_orphans(folder: Path) -> None:
    """End the processes that an earlier, killed Pool on this folder left."""
    folder = folder.resolve()
    kill_marked(lambda workspace: workspace.parent.parent == folder and _is_free(workspace.parent))


def kill_marked(is_wanted: Callable[[Path], bool]) -> None:
    """Kill every process whose marker names a wanted workspace."""
    deadline = monotonic() + _PATIENCE_SECONDS
    # Look again until none is left: one of them may have been forking.
    while (processes := list(_marked(is_wanted))) and monotonic() < deadline:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        sleep(0.005)


@contextmanager
def own_subfolder(folder: Path) -> Iterator[Path]:
    """A new, private subfolder, which is ours until the block ends and deletes it."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with _locked(folder, fcntl.LOCK_EX):  # Until it is locked, it would pass for abandoned.
            subfolder = Path(tempfile.mkdtemp(prefix="pool-", dir=folder)).resolve()
            stack.enter_context(_locked(subfolder, fcntl.LOCK_EX))
        yield subfolder
        with suppress(OSError):
            remove(str(subfolder))


def remove_abandoned(folder: Path) -> None:
    """Delete the subfolders that no living Pool owns."""
    with _locked(folder, fcntl.LOCK_EX):
        abandoned = list(filter(_is_free, folder.glob("pool-*")))
    for subfolder in abandoned:
        with suppress(OSError):
            remove(str(subfolder))


def _marked(is_wanted: Callable[[Path], bool]) -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            workspace = process.environ().get(MARKER)
            if workspace and is_wanted(Path(workspace)):
                yield process


def _is_free(subfolder: Path) -> bool:
    try:
        with _locked(subfolder, fcntl.LOCK_SH | fcntl.LOCK_NB):
            return True
    except OSError as error:
        return not isinstance(error, BlockingIOError)


@contextmanager
def _locked(folder: Path, operation: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
