"""Keeping track of every process that descends from a command."""

import os
import signal
import tempfile
from contextlib import ExitStack, suppress

from runs.workspaces.launcher.messages import Program, Progress, receive
from runs.workspaces.launcher.spawner import Spawner


class Family:
    """A command in a process group of its own, with its descendants in or out of that group."""

    def __init__(
        self, spawner: Spawner, program: Program, stdin: bytes, streams: list[int]
    ) -> None:
        self.progress = Progress()
        self.is_orphaned = False
        """The spawner was killed, so the launcher has inherited the processes."""
        self._spawner = spawner
        with ExitStack() as stack:
            if stdin:
                file = stack.enter_context(tempfile.TemporaryFile())
                file.write(stdin)
                file.seek(0)
                streams = [*streams, file.fileno()]
            spawner.start(program, streams)

    @property
    def is_running(self) -> bool:
        """Of the command itself."""
        return self.progress.exit_code is None and not (self.progress.is_over or self.is_orphaned)

    def hear(self) -> None:
        """Take in what the spawner has said."""
        try:
            progress = receive(self._spawner.connection)
        except (EOFError, ConnectionError):
            self.is_orphaned = True
        else:
            assert isinstance(progress, Progress)
            self.progress = progress

    def has_survivors(self) -> bool:
        if self.is_orphaned:
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
                return True
        elif not self.progress.is_over:
            return True
        # Only Linux hands us the orphans.
        return self.progress.leader is not None and _send(-self.progress.leader, 0)

    def signal(self, number: int) -> bool:
        """Returns whether there was any process to signal."""
        import psutil  # Slow to import, and most commands leave nothing to signal.

        targets = {-self.progress.leader} if self.progress.leader else set()
        for process in psutil.Process().children(recursive=True):
            with suppress(OSError):
                if process.pid == self._spawner.pid:
                    os.kill(process.pid, signal.SIGCONT)  # The command may have stopped it.
                else:  # By group where possible, which also reaches a child being forked.
                    group = os.getpgid(process.pid)
                    targets.add(process.pid if group == os.getpgrp() else -group)
        return sum(_send(target, number) for target in targets) > 0


def _send(target: int, number: int) -> bool:
    """To a process, or by its negated id to a group."""
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True
