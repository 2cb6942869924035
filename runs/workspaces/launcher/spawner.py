"""The launcher's child that starts commands. It confines itself once, and they inherit that.

So the launcher stays outside, where no command can signal it or reach what it keeps.
"""

import gc
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from runs.workspaces.confinement import kernel
from runs.workspaces.confinement.broker import Broker
from runs.workspaces.confinement.grants import Grants, Rules
from runs.workspaces.launcher.messages import Failed, Program, Progress, receive, send

# Python ignores the first two, `nohup` and shells the others, and children would inherit that.
_OFTEN_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)


class Spawner:
    """The launcher's end."""

    def __init__(self, workspace: str, rules: Rules | None) -> None:
        self._grants = Grants(rules, workspace) if rules else None
        self._socket, far_end = socket.socketpair()
        with far_end:
            self.pid = os.fork()
            if not self.pid:
                _live(far_end, self._grants)
        self.connection = Connection(os.dup(self._socket.fileno()))
        self.broker: Broker | None = None
        if self._grants:
            _, listeners, *_ = socket.recv_fds(self._socket, 1, 1)
            if not listeners:
                failure = receive(self.connection)
                assert isinstance(failure, Failed)
                raise OSError(f"its commands could not be confined: {failure.reason}")
            self.broker = Broker(listeners[0], self._grants.may_change)

    def is_fit(self) -> bool:
        # It has nothing else to say between commands.
        has_died = select.select([self._socket], [], [], 0)[0]
        return not has_died and (self._grants is None or self._grants.are_current())

    def start(self, program: Program, streams: list[int]) -> None:
        """`streams` become stdout, stderr and, if there is a third, stdin."""
        socket.send_fds(self._socket, [b"."], streams)
        send(self.connection, program)

    def close(self) -> None:
        self._socket.close()
        self.connection.close()
        if self.broker:
            os.close(self.broker.listener)
        with suppress(ChildProcessError):
            if not os.waitpid(self.pid, os.WNOHANG)[0]:
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)


def _live(launcher: socket.socket, grants: Grants | None) -> NoReturn:
    try:
        gc.freeze()  # None of the launcher's objects may close a descriptor here.
        for descriptor in set(map(int, os.listdir("/dev/fd"))) - {0, 1, 2, launcher.fileno()}:
            with suppress(OSError):  # One was the listing's own.
                os.close(descriptor)
        connection = Connection(launcher.fileno())
        if sys.platform == "linux":
            kernel.adopt_orphans()
        if grants:
            _confine(grants, launcher, connection)
        while streams := socket.recv_fds(launcher, 1, 3)[1]:
            program = receive(connection)
            assert isinstance(program, Program)
            _see_through(program, streams, connection)
    finally:
        os._exit(0)


def _confine(grants: Grants, launcher: socket.socket, connection: Connection) -> None:
    try:
        listener = grants.enforce()
    except OSError as error:
        launcher.send(b".")
        send(connection, Failed(str(error), launched=False))
        raise
    socket.send_fds(launcher, [b"."], [listener])
    os.close(listener)


def _see_through(program: Program, streams: list[int], launcher: Connection) -> None:
    try:
        leader = _spawn(program, streams)
    except (OSError, ValueError) as error:
        send(launcher, Progress(failure=_why_not(program, error), is_over=True))
        return
    finally:
        for stream in streams:
            os.close(stream)
    progress = Progress(leader)
    while not progress.is_over:
        told, progress = progress, _await_change(progress)
        if progress != told:
            send(launcher, progress)


def _await_change(progress: Progress) -> Progress:
    """Wait until some process ends, and collect all that have."""
    try:
        pid, status = os.wait()
        while pid:
            if pid == progress.leader and progress.exit_code is None:
                progress = progress._replace(exit_code=os.waitstatus_to_exitcode(status))
            pid, status = os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return progress._replace(is_over=True)
    return progress


def _spawn(program: Program, streams: list[int]) -> int:
    os.chdir(program.cwd)
    os.putenv("PATH", program.env["PATH"])  # posix_spawnp searches ours, not the child's.
    for stream in streams:
        os.set_inheritable(stream, False)
    # Our own stdin is /dev/null.
    actions = [(os.POSIX_SPAWN_DUP2, *pair) for pair in zip(streams, (1, 2, 0), strict=False)]
    return os.posix_spawnp(
        program.argv[0],
        program.argv,
        program.env,
        file_actions=actions,
        setpgroup=0,
        setsigdef=_OFTEN_IGNORED,
    )


def _why_not(program: Program, error: OSError | ValueError) -> str:
    if not os.path.isdir(program.cwd):
        reason = "its working folder is not in the Snapshot"
    elif isinstance(error, FileNotFoundError):
        where = "" if "/" in program.argv[0] else " on the worker's PATH"
        reason = f"it was not found{where}, or the interpreter that it names was not"
    else:
        reason = getattr(error, "strerror", None) or str(error)
    return f"Could not start {program.argv[0]!r}: {reason}."
