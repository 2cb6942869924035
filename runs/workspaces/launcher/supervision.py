"""Seeing one command through, from its start until the last of its processes is gone."""

import os
import select
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic

from runs.states import ErrorCode
from runs.workspaces.launcher.messages import Ended, Launch, Output, send
from runs.workspaces.launcher.processes import Family
from runs.workspaces.logs import Capture

_GRACE_SECONDS = 0.9
_KILL_SECONDS = 10
_TICK_SECONDS = 0.1
_READ_BYTES = 64 * 1024
_LARGEST_PIPE_BYTES = 1024 * 1024


class Supervisor:
    def __init__(self, launch: Launch, worker: Connection, child_ended: int) -> None:
        self._launch = launch
        self._worker = worker
        self._child_ended = child_ended
        self._stopped = False
        self._log = Capture()
        self._stdout = bytearray()
        self._published_size = 0
        self._published_at = monotonic()
        self._pipes: dict[int, bool] = {}  # Each open pipe, and whether it is kept apart.
        self._poller = select.poll()
        self._poller.register(worker, select.POLLIN)
        self._poller.register(child_ended, select.POLLIN)

    def run(self) -> Ended:
        started = monotonic()
        try:
            family = self._start()
        except (OSError, ValueError) as error:
            self._drain()
            return Ended(None, ErrorCode.SPAWN_FAILED.value, _why_not(self._launch, error))
        try:
            deadline = started + self._launch.timeout_ms / 1000
            while family.exit_code is None and not self._stopped and monotonic() < deadline:
                self._listen(deadline)
                family.reap()
            ended = self._outcome(family.exit_code)
            duration_ms = round((monotonic() - started) * 1000)
        finally:
            self._end(family)
        self._drain()
        self._publish()
        return Ended(*ended, duration_ms, bytes(self._stdout))

    def _start(self) -> Family:
        # One pipe for both streams keeps their order.
        stdout = stderr = self._open_pipe(kept_apart=False)
        if self._launch.stdout_bytes:
            stdout = self._open_pipe(kept_apart=True)
        try:
            return Family(self._launch, stdout, stderr)
        finally:
            for writer in {stdout, stderr}:
                os.close(writer)

    def _outcome(self, exit_code: int | None) -> tuple[int | None, str | None, str]:
        if exit_code is None and self._stopped:
            return None, None, ""
        if exit_code is None:
            seconds = self._launch.timeout_ms / 1000
            return None, ErrorCode.TIMEOUT.value, f"The command ran past its {seconds:g} s timeout."
        if exit_code < 0:
            cause = f"signal {-exit_code} ({signal.strsignal(-exit_code)})"
            return None, ErrorCode.ABNORMAL_EXIT.value, f"The command was ended by {cause}."
        return exit_code, None, ""

    def _end(self, family: Family) -> None:
        """A survivor could change the files under the next command, so none may remain."""
        if not family.reap():
            return
        family.signal(signal.SIGTERM)
        deadline = monotonic() + _GRACE_SECONDS
        while family.reap() and monotonic() < deadline:
            self._listen(deadline)
        deadline += _KILL_SECONDS
        while family.reap():
            if monotonic() > deadline:
                raise TimeoutError("a process that the command started cannot be killed")
            family.signal(signal.SIGKILL)
            self._listen(deadline)

    def _listen(self, deadline: float) -> None:
        """Wait briefly for output, a child's end or a word from the worker."""
        seconds = min(max(deadline - monotonic(), 0), _TICK_SECONDS)
        for descriptor, _ in self._poller.poll(seconds * 1000):
            if descriptor in self._pipes:
                self._read(descriptor)
            elif descriptor == self._child_ended:
                os.read(descriptor, 512)
            else:
                # The worker sent Stop, or it is gone. The main loop will read which.
                self._stopped = True
                self._poller.unregister(descriptor)
        if monotonic() - self._published_at >= _TICK_SECONDS:
            self._publish()

    def _open_pipe(self, *, kept_apart: bool) -> int:
        reader, writer = os.pipe()
        self._pipes[reader] = kept_apart
        self._poller.register(reader, select.POLLIN)
        return writer

    def _read(self, pipe: int) -> None:
        chunk = os.read(pipe, _READ_BYTES)
        self._log.add(chunk)
        if self._pipes[pipe]:
            self._stdout += chunk[: self._launch.stdout_bytes - len(self._stdout)]
        if not chunk:
            self._close(pipe)

    def _drain(self) -> None:
        """Take what the pipes hold, without waiting for a stranger who was handed one."""
        for pipe in list(self._pipes):
            os.set_blocking(pipe, False)
            enough = self._log.size + _LARGEST_PIPE_BYTES
            with suppress(BlockingIOError):
                while pipe in self._pipes and self._log.size <= enough:
                    self._read(pipe)
            if pipe in self._pipes:
                self._close(pipe)

    def _close(self, pipe: int) -> None:
        del self._pipes[pipe]
        self._poller.unregister(pipe)
        os.close(pipe)

    def _publish(self) -> None:
        if self._log.size > self._published_size:
            self._published_size, self._published_at = self._log.size, monotonic()
            with suppress(ConnectionError):  # The command must be ended all the same.
                send(self._worker, Output(bytes(self._log.kept), self._log.size))


def _why_not(launch: Launch, error: OSError | ValueError) -> str:
    if not os.path.isdir(launch.cwd):
        reason = "its working folder is not in the Snapshot"
    elif isinstance(error, FileNotFoundError):
        where = "" if "/" in launch.argv[0] else " on the worker's PATH"
        reason = f"it was not found{where}, or the interpreter that it names was not"
    else:
        reason = getattr(error, "strerror", None) or str(error)
    return f"Could not start {launch.argv[0]!r}: {reason}."
