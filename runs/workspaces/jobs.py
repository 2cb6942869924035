"""What a Pool is asked to run, and what it answers."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from threading import Lock
from typing import NamedTuple, Protocol

from runs.artifacts.commands import Command
from runs.states import ErrorCode
from runs.trees.tree import Source
from runs.workspaces.logs import render
from runs.workspaces.masking import mask_text
from runs.workspaces.reads import UNTRACED, Reads


class Content(Source, Protocol):
    """One Project's store. Each call may be a query."""

    def pieces(self, digest: str) -> Iterator[bytes]: ...


class Folders(NamedTuple):
    """The absolute paths that a command works with."""

    tree: str
    output: str
    tmp: str


class Job(NamedTuple):
    project: str
    snapshot: str
    command: Command
    covered: Iterable[tuple[str, str]] = ()
    """The files that the Key covers, as folders with the digest of a tree rooted there."""
    stdin: bytes | Callable[[Folders], bytes] = b""
    """A function, if it names folders: those are known only once a workspace is chosen."""
    keeps_stdout: bool = False
    """Also return the first `stdout_bytes` of stdout apart, and one more if there was more."""
    stdout_bytes: int = 128 * 1024
    output_bytes: int = 0
    """Return files from the output folder, as many as fit in this many bytes."""
    trusted: bool = False
    """Trusted and untrusted jobs never share a workspace."""
    secrets: Mapping[str, str] = {}
    """Values by name. The command and each setup get those that they list; all are masked."""
    cache_owner: str = ""
    """The Eval to which the folders in `command.cache` belong."""
    lease: str = ""
    """A file. The command is stopped once its time of modification has passed."""


class Outputs(NamedTuple):
    """The files that a command left in its output folder, by their paths from there."""

    folder: str = ""
    files: Mapping[str, bytes] = {}
    left_out: int = 0
    """How many more did not fit."""


class Ending(NamedTuple):
    """A job has an exit code or an error code, never both. With neither, it was stopped."""

    exit_code: int | None
    error_code: ErrorCode | None
    message: str
    duration_ms: int
    log: str
    stdout: bytes
    outputs: Outputs = Outputs()
    reads: Reads = UNTRACED
    """With those of its setups, and of all that its kept cache has seen."""


STOPPED = Ending(None, None, "", 0, "", b"")


class Control:
    """Lets other threads follow and stop one job."""

    def __init__(self) -> None:
        self.stopped = False
        self._output = b"", 0
        self._secrets: Collection[str] = ()
        self._interrupt: Callable[[], None] | None = None
        self._lock = Lock()

    @property
    def output_size(self) -> int:
        """The bytes seen so far. `log()` changes only when this does."""
        return self._output[1]

    def log(self) -> str:
        """The output so far, capped and cleaned."""
        text = render(*self._output)
        # Masked once more, since cleaning can join the parts of a secret.
        return mask_text(text, self._secrets) if self._secrets else text

    def stop(self) -> None:
        """Keep the command from starting, or end it. Does not wait."""
        with self._lock:
            if self._interrupt and not self.stopped:
                self._interrupt()
            self.stopped = True

    def record(self, kept: bytes, size: int, secrets: Collection[str] = ()) -> None:
        self._secrets = secrets
        self._output = kept, size

    @contextmanager
    def interrupting(self, interrupt: Callable[[], None]) -> Iterator[None]:
        """Call `interrupt` on a stop, but never after the block: it would hit the next job."""
        with self._lock:
            self._interrupt = interrupt
            if self.stopped:
                interrupt()
        try:
            yield
        finally:
            with self._lock:
                self._interrupt = None
