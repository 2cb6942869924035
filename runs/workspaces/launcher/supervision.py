"""Seeing one command through, from its start until the last of its processes is gone."""

import os
import select
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic

from runs.states import ErrorCode
from runs.workspaces.launcher.leases import has_lapsed, held_to
from runs.workspaces.launcher.messages import Ended, Output, Program, send
from runs.workspaces.launcher.processes import Family
from runs.workspaces.launcher.room import Room
from runs.workspaces.launcher.spawner import Spawner
from runs.workspaces.logs import Capture
from runs.workspaces.masking import Masker

_GRACE_SECONDS = 0.9
_KILL_SECONDS = 10
_PUBLISH_SECONDS = 0.1
_TICK_SECONDS = 0.01
"""Short enough that a command cannot fill inotify's queue in between."""
_READ_BYTES = 64 * 1024
_LARGEST_PIPE_BYTES = 1024 * 1024


class Log:
    """Output that the worker can follow."""

    def __init__(self, worker: Connection, secrets: list[str]) -> None:
        self.worker = worker
        self.secrets = secrets
        self.capture = Capture()
        self._published_size = 0
        self._published_at = monotonic()

    def publish(self, *, at_once: bool = False) -> None:
        is_due = at_once or monotonic() - self._published_at >= _PUBLISH_SECONDS
        if is_due and self.capture.size != self._published_size:
            self._published_size, self._published_at = self.capture.size, monotonic()
            with suppress(ConnectionError):  # The command must be ended all the same.
                send(self.worker, Output(bytes(self.capture.kept), self.capture.size))

    def clear(self) -> None:
        self.capture = Capture()
        self.publish(at_once=True)


class Supervisor:
    def __init__(self, spawner: Spawner, log: Log, room: Room, on_tick: Callable[[], None]) -> None:
        self._spawner = spawner
        self._room = room
        self._log = log
        self._on_tick = on_tick
        self._ticked_at = monotonic()
        self._stopped = False
        self._stdout = bytearray()
        self._pipes: dict[int, tuple[Masker, int]] = {}  # With how much of each is kept apart.
        self._poller = select.poll()
        self._poller.register(log.worker, select.POLLIN)
        self._poller.register(spawner.connection, select.POLLIN)
        if spawner.broker:
            self._poller.register(spawner.broker.listener, select.POLLIN)

    def run(
        self,
        program: Program,
        timeout_ms: int,
        stdin: bytes = b"",
        stdout_bytes: int = 0,
        lease: str = "",
    ) -> Ended:
        if has_lapsed(lease):
            return Ended(None, None, "", 0)
        started = monotonic()
        self._room.look()
        family = self._start(program, stdin, stdout_bytes)
        try:
            deadline = started + timeout_ms / 1000
            with held_to(lease, family) as lapsed:
                while family.is_running and not self._stopped and monotonic() < deadline:
                    self._listen(family)
            ended = (None, None, "") if lapsed.is_set() else self._outcome(family, timeout_ms)
            duration_ms = round((monotonic() - started) * 1000)
        finally:
            self._end(family)
        self._drain()
        self._log.publish(at_once=True)
        if family.is_orphaned:
            raise ChildProcessError("the process that started it was killed")
        was_stopped = ended[:2] == (None, None)
        if not was_stopped and (cause := self._room.shortage(ended[0], self._log.capture.kept)):
            ended = None, ErrorCode.DISK_FULL.value, cause
        return Ended(*ended, duration_ms, bytes(self._stdout))

    def _start(self, program: Program, stdin: bytes, stdout_bytes: int) -> Family:
        # One pipe for both streams keeps their order.
        stdout = stderr = self._open_pipe(0)
        if stdout_bytes:
            stdout = self._open_pipe(stdout_bytes)
        try:
            return Family(self._spawner, program, stdin, [stdout, stderr])
        finally:
            for writer in {stdout, stderr}:
                os.close(writer)

    def _outcome(self, family: Family, timeout_ms: int) -> tuple[int | None, str | None, str]:
        exit_code = family.progress.exit_code
        if family.progress.failure:
            return None, ErrorCode.SPAWN_FAILED.value, family.progress.failure
        if exit_code is None and self._stopped:
            return None, None, ""
        if exit_code is None:
            seconds = timeout_ms / 1000
            return None, ErrorCode.TIMEOUT.value, f"The command ran past its {seconds:g} s timeout."
        if exit_code < 0:
            cause = f"signal {-exit_code} ({signal.strsignal(-exit_code)})"
            return None, ErrorCode.ABNORMAL_EXIT.value, f"The command was ended by {cause}."
        return exit_code, None, ""

    def _end(self, family: Family) -> None:
        """A survivor could change the files under the next command, so none may remain."""
        if not family.has_survivors():
            return
        deadline = monotonic() + _GRACE_SECONDS
        while not family.signal(signal.SIGTERM) and family.is_running and monotonic() < deadline:
            self._listen(family)  # It is still being started.
        while family.has_survivors() and monotonic() < deadline:
            self._listen(family)
        deadline += _KILL_SECONDS
        while family.has_survivors():
            if monotonic() > deadline:
                raise TimeoutError("a process that the command started cannot be killed")
            family.signal(signal.SIGKILL)
            self._listen(family)

    def _listen(self, family: Family) -> None:
        """Wait briefly for output, a call to broker, or a word from the spawner or the worker."""
        for descriptor, events in self._poller.poll(_TICK_SECONDS * 1000):
            if descriptor in self._pipes:
                self._read(descriptor)
            elif descriptor == self._spawner.connection.fileno():
                family.hear()
                if family.is_orphaned:
                    self._poller.unregister(descriptor)
            elif descriptor == self._log.worker.fileno():
                # The worker sent Stop, or it is gone. The main loop will read which.
                self._stopped = True
                self._poller.unregister(descriptor)
            elif self._spawner.broker and events & select.POLLIN:
                self._spawner.broker.answer()
        if (now := monotonic()) - self._ticked_at >= _TICK_SECONDS:
            self._ticked_at = now
            self._on_tick()
            self._room.look()
            self._log.publish()

    def _open_pipe(self, kept_apart: int) -> int:
        reader, writer = os.pipe()
        self._pipes[reader] = Masker(self._log.secrets), kept_apart
        self._poller.register(reader, select.POLLIN)
        return writer

    def _read(self, pipe: int) -> int:
        if chunk := os.read(pipe, _READ_BYTES):
            self._keep(pipe, self._pipes[pipe][0].feed(chunk))
        else:
            self._close(pipe)
        return len(chunk)

    def _keep(self, pipe: int, masked: bytes) -> None:
        self._log.capture.add(masked)
        if kept_apart := self._pipes[pipe][1]:
            self._stdout += masked[: kept_apart - len(self._stdout)]

    def _drain(self) -> None:
        """Take what the pipes hold, without waiting for a stranger who was handed one."""
        for pipe in list(self._pipes):
            os.set_blocking(pipe, False)
            room = _LARGEST_PIPE_BYTES
            with suppress(BlockingIOError):
                while pipe in self._pipes and room >= 0:
                    room -= self._read(pipe)
            if pipe in self._pipes:
                self._close(pipe)

    def _close(self, pipe: int) -> None:
        self._keep(pipe, self._pipes[pipe][0].finish())
        del self._pipes[pipe]
        self._poller.unregister(pipe)
        os.close(pipe)
