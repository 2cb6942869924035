"""Starting a command, and keeping track of every process that descends from it."""

import ctypes
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress

from runs.workspaces.launcher.messages import Launch

_PR_SET_CHILD_SUBREAPER = 36
# Python ignores the first two, `nohup` and shells the others, and children would inherit that.
_OFTEN_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)


def adopt_descendants() -> int:
    """Become the parent of commands' orphans. Returns a pipe that speaks when a child ends."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    return reader


class Family:
    """A command in a process group of its own, with its descendants in or out of that group."""

    def __init__(self, launch: Launch, stdout: int, stderr: int) -> None:
        self.exit_code: int | None = None
        """The command's own, once it is reaped. Negative for a signal."""
        os.chdir(launch.cwd)
        os.putenv("PATH", launch.env["PATH"])  # posix_spawnp searches ours, not the child's.
        with ExitStack() as stack:
            # The launcher's own stdin is /dev/null.
            streams = [(os.POSIX_SPAWN_DUP2, stdout, 1), (os.POSIX_SPAWN_DUP2, stderr, 2)]
            if launch.stdin:
                stdin = stack.enter_context(tempfile.TemporaryFile())
                stdin.write(launch.stdin)
                stdin.seek(0)
                streams.append((os.POSIX_SPAWN_DUP2, stdin.fileno(), 0))
            self._leader = os.posix_spawnp(
                launch.argv[0],
                launch.argv,
                launch.env,
                file_actions=streams,
                setpgroup=0,
                setsigdef=_OFTEN_IGNORED,
            )

    def reap(self) -> bool:
        """Collect the processes that have ended. Returns whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._leader:
                    self.exit_code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return self._signal_group(0)  # Only Linux hands us the orphans.
        return True

    def signal(self, number: int) -> None:
        import psutil  # Slow to import, and most commands leave nothing to signal.

        descendants = psutil.Process().children(recursive=True)
        self._signal_group(number)
        for process in descendants:
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) != self._leader:
                    process.send_signal(number)

    def _signal_group(self, number: int) -> bool:
        try:
            os.killpg(self._leader, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True
