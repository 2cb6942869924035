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
        return self._signal_group(0)  # Only Linux hands us the orphans.

    def signal(self, number: int) -> None:
        import psutil  # Slow to import, and most commands leave nothing to signal.

        descendants = psutil.Process().children(recursive=True)
        self._signal_group(number)
        for process in descendants:
            with suppress(psutil.Error, OSError):
                if process.pid == self._spawner.pid:
                    process.send_signal(signal.SIGCONT)  # The command may have stopped it.
                elif os.getpgid(process.pid) != self.progress.leader:
                    process.send_signal(number)

    def _signal_group(self, number: int) -> bool:
        if self.progress.leader is None:
            return False
        try:
            os.killpg(self.progress.leader, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True
