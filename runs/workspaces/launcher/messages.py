"""What a worker and its launcher say to each other, and the launcher and its spawner.

The worker starts with Open. Only Launch is answered: by any number of Outputs, and then by Wanted
if files are missing, else by Ended. Failed can take the place of any answer, and is the launcher's
last word. A record inside a message travels as a plain tuple.
"""

import marshal
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, get_args

Sizes = dict[str, int]
"""The lengths of blobs, by digest."""


class Open(NamedTuple):
    watches: tuple[int, int]
    """The most, and the workspace's share."""
    rules: tuple[Any, ...] | None
    """None leaves commands unconfined."""


class Change(NamedTuple):
    """Move to another Snapshot. In both lists, folders come before what they hold."""

    removed: list[str]
    added: list[tuple[str, str, str, int]]
    """Each path, followed by its Entry."""


class Blobs(NamedTuple):
    contents: dict[str, bytes]


class Piece(NamedTuple):
    digest: str
    offset: int
    content: bytes


class Settle(NamedTuple):
    """No more content follows for now."""


class Program(NamedTuple):
    argv: list[str]
    cwd: str
    env: dict[str, str]


class Progress(NamedTuple):
    """The spawner's answers to a Program: when the command ends, and when all is over."""

    leader: int | None = None
    exit_code: int | None = None
    """The command's own. Negative for a signal."""
    is_over: bool = False
    """No descendant is left."""
    failure: str = ""
    """Why it could not start."""


class Step(NamedTuple):
    """One setup."""

    name: str
    digest: str
    commands: list[list[str]]
    cwd: str
    env: dict[str, str]
    timeout_ms: int


class Launch(NamedTuple):
    program: tuple[Any, ...]
    timeout_ms: int
    stdin: bytes
    stdout_bytes: int
    """How much of stdout to keep apart from the log."""
    output_bytes: int
    secrets: list[str]
    setups: list[tuple[Any, ...]]
    setup_files: dict[str, bytes]
    cache: list[str]
    cache_owner: str
    lease: str


class Stop(NamedTuple):
    """End the running command, if there is one."""


class Discard(NamedTuple):
    """Delete a cache or a setup's products."""

    shelf: str


class Wanted(NamedTuple):
    blobs: Sizes


class Output(NamedTuple):
    kept: bytes
    size: int


class Ended(NamedTuple):
    exit_code: int | None = None
    error_code: str | None = None
    message: str = ""
    duration_ms: int = 0
    stdout: bytes = b""
    changed: tuple[str, ...] = ()
    """The Snapshot's files that the command changed or deleted."""
    wanted: Sizes | None = None
    outputs: dict[str, bytes] | None = None
    left_out: int = 0
    reads: tuple[frozenset[str], frozenset[str], str] | None = None
    shelves: dict[str, tuple[int, float]] | None = None
    """The size of each that the workspace now has, and when it was last used."""


class Failed(NamedTuple):
    reason: str
    launched: bool
    """Whether the command was started."""


_ToLauncher = Open | Change | Blobs | Piece | Settle | Launch | Stop | Discard
Message = _ToLauncher | Wanted | Output | Ended | Failed | Program | Progress
_TYPES: dict[str, type[Message]] = {kind.__name__: kind for kind in get_args(Message)}
_MARSHAL_VERSION = 2  # Later ones spend time looking for values that repeat.


def send(connection: Connection, message: Message) -> None:
    connection.send_bytes(encoded(message))


def encoded(message: Message) -> bytes:
    # Not pickle: nothing that comes from beside a command may run code in the worker.
    return marshal.dumps((type(message).__name__, *message), _MARSHAL_VERSION)


def receive(connection: Connection) -> Message:
    name, *fields = marshal.loads(connection.recv_bytes())
    return _TYPES[name](*fields)
