"""A worker's workspaces: one for each command that is running, and a few kept for later."""

import logging
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from threading import Condition, Event, Thread, Timer

from runs.memory import UNUSED_SECONDS
from runs.states import ErrorCode
from runs.workspaces.confinement.policy import Confinement, confinement_available, rules_for
from runs.workspaces.disk import default_cap, evictions, size_of
from runs.workspaces.jobs import STOPPED, Content, Control, Ending, Job
from runs.workspaces.launcher.watching import share_of_watches
from runs.workspaces.launches import Provisions
from runs.workspaces.orphans import own_subfolder, reap_orphans, remove_abandoned
from runs.workspaces.supplies import Supplies
from runs.workspaces.workspace import Lost, NotPrepared, Workspace

__all__ = ["Pool", "confinement_available", "reap_orphans"]

logger = logging.getLogger(__name__)
STILL_IN_USE_SECONDS = 10.0
"""Between two commands of a Run, nothing is given up that the next would have to make again."""


class Pool:
    """Runs jobs for any number of threads.

    It keeps `max_idle` workspaces, or as many as were ever busy at once if that is more. One that
    needs more inotify watches than its share among `slots` watches only folders, and past
    `max_watches` nothing.

    Past `max_bytes` in all, idle workspaces, caches and setups go, least recently used first.

    Where `confinement_available()` is false, commands run unconfined: the caller decides whose may.
    """

    def __init__(
        self,
        folder: Path,
        content_of: Callable[[str], Content],
        *,
        confinement: Confinement | None = Confinement(),  # noqa: B008
        setup_environment: Mapping[str, str] = {},
        setup_files: Mapping[str, bytes] = {},
        slots: int = 1,
        max_idle: int = 8,
        max_watches: int = sys.maxsize,
        max_bytes: int | None = None,
    ) -> None:
        self._content_of = content_of
        self._max_idle = max_idle
        self._watches = max_watches, share_of_watches(max_watches, slots)
        self._cleanup = ExitStack()
        self._folder = self._cleanup.enter_context(own_subfolder(folder))
        self._max_bytes = max_bytes or default_cap(self._folder)
        self._provisions = Provisions(setup_environment, setup_files)
        self._supplies = Supplies()
        self._confinement = None
        if confinement is not None and confinement_available():
            denied = *confinement.denied, str(self._folder.parent)  # All other workspaces.
            self._confinement = confinement._replace(denied=denied)
        # Deleting a large tree takes seconds, which no job should wait for.
        self._janitor = self._cleanup.enter_context(ThreadPoolExecutor(1, "workspace-janitor"))
        self._janitor.submit(remove_abandoned, self._folder.parent)
        if self._confinement:  # The first look for toolchains is slow.
            self._janitor.submit(rules_for, self._confinement)
        self._numbers = count(1)
        self._state = Condition()
        self._idle: list[Workspace] = []  # The longest idle comes first.
        self._busy: set[Workspace] = set()
        self._next_trim: Timer | None = None
        self._running: set[Control] = set()
        self._closed = False
        self._cleanup.callback((is_over := Event()).set)
        Thread(target=self._keep_house, args=[is_over], name="workspaces", daemon=True).start()

    def run(self, job: Job, control: Control) -> Ending:
        """Run the job to its end. Whatever goes wrong is told in the Ending."""
        with self._state:
            if self._closed or control.stopped:
                return STOPPED
            self._running.add(control)
            self._max_idle = max(self._max_idle, len(self._running))
            workspace = self._take_idle(job)
        try:
            return self._attempt(job, control, workspace)
        finally:
            with self._state:
                self._running.remove(control)
                self._state.notify_all()

    def close_unused(self, seconds: float = UNUSED_SECONDS) -> None:
        """Each idle one holds two processes. One with a setup or a cache is too dear to lose."""
        with self._state:
            for workspace in list(self._idle):
                if not workspace.shelves and workspace.used_at <= time.monotonic() - seconds:
                    self._idle.remove(workspace)
                    self._janitor.submit(workspace.close)

    def close(self) -> None:
        """Stop every job, wait for it, and delete the workspaces."""
        with self._state:
            self._closed = True
            if self._next_trim:
                self._next_trim.cancel()
            for control in self._running:
                control.stop()
            self._state.wait_for(lambda: not self._running)
            idle, self._idle = self._idle, []
        for workspace in idle:
            workspace.hang_up()  # All of them first, so that they clean up side by side.
        for workspace in idle:
            workspace.close()
        self._cleanup.close()

    def _keep_house(self, is_over: Event) -> None:
        while not is_over.wait(60):
            self.close_unused()

    def _attempt(self, job: Job, control: Control, kept: Workspace | None) -> Ending:
        workspace = kept
        try:
            workspace = kept or self._open(job)
            with self._state:
                self._busy.add(workspace)
            ending = workspace.run(job, control, self._content_of(job.project))
        except Exception as error:
            if workspace:
                workspace.close()
                with self._state:
                    self._busy.discard(workspace)
            if kept and not isinstance(error, Lost):
                return self._attempt(job, control, None)  # A new one may fare better.
            return _failure(error, control)
        self._keep(workspace)
        return ending

    def _open(self, job: Job) -> Workspace:
        folder = self._folder / str(next(self._numbers))
        return Workspace(
            folder, job, self._confinement, self._provisions, self._supplies, self._watches
        )

    def _take_idle(self, job: Job) -> Workspace | None:
        own = [workspace for workspace in reversed(self._idle) if workspace.may_run(job)]
        if not own:
            return None
        best = max(own, key=lambda workspace: workspace.warmth(job))
        self._idle.remove(best)
        return best

    def _keep(self, workspace: Workspace) -> None:
        with self._state:
            workspace.used_at = time.monotonic()
            self._busy.remove(workspace)
            self._idle.append(workspace)
            if len(self._idle) > self._max_idle:
                self._janitor.submit(self._idle.pop(0).close)
            self._trim()

    def _trim(self) -> None:
        """Call it with the lock. It reads no disk: each workspace knows its size."""
        excess = sum(map(size_of, (*self._idle, *self._busy))) - self._max_bytes
        if excess <= 0 or self._closed:
            return
        idle = list(self._idle)
        for each in evictions(idle, excess, time.monotonic() - STILL_IN_USE_SECONDS):
            workspace, excess = idle[each.place], excess - each.size
            if each.is_whole:
                self._idle.remove(workspace)
                self._janitor.submit(workspace.close)
            else:
                workspace.discard(each.shelf)
        if excess > 0 and self._idle and not self._next_trim:
            self._next_trim = Timer(STILL_IN_USE_SECONDS, self._trim_again)
            self._next_trim.daemon = True
            self._next_trim.start()

    def _trim_again(self) -> None:
        with self._state:
            self._next_trim = None
            self._trim()


def _failure(error: Exception, control: Control) -> Ending:
    if isinstance(error, Lost):
        code, message = ErrorCode.ABNORMAL_EXIT, f"The command has no result: {error}."
    else:
        reason = str(error) if isinstance(error, NotPrepared | OSError) else repr(error)
        code, message = ErrorCode.PREPARATION_FAILED, f"Could not prepare the workspace: {reason}."
    logger.warning("%s", message, exc_info=error)
    return Ending(None, code, message, 0, control.log(), b"")
