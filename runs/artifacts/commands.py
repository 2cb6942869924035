"""A command with its references resolved, ready for any workspace that holds the Snapshot."""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any, NamedTuple, Self

from runs.errors import Refusal

THE_FILE = "\0"
"""Where the command of an Eval with `each` has the path of each file. No path is like it."""
_FINGERPRINT = re.compile(rb"([A-Za-z0-9._:-]{1,128})(?:\r?\n)?")
_LONGEST_VERSION = 200


class Setup(NamedTuple):
    """What a workspace must have done before a command can run in it."""

    name: str
    commands: tuple[tuple[str, ...], ...]
    """Command lines, to run in this order."""
    cwd: str
    path: tuple[str, ...]
    """Snapshot paths of folders that go in front of PATH, for its own commands too."""
    secrets: tuple[str, ...]
    timeout_ms: int
    """For all its commands together."""
    digest: str = ""
    """Of its declaration, its inputs and what its toolchain printed."""
    toolchain: tuple[tuple[str, "Command", str], ...] = ()
    """Each script's name and command, with what it printed for the Key. A worker must agree."""

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Self:
        setup = cls(*_frozen(data))
        toolchain = [(name, Command(*each), printed) for name, each, printed in setup.toolchain]
        return setup._replace(toolchain=tuple(toolchain))


class Command(NamedTuple):
    """Survives a trip through JSON: `Command.from_json(json.loads(json.dumps(command)))`."""

    argv: tuple[tuple[str, str | None], ...]
    """Each item is a text, followed by the location of a Snapshot path unless that is None."""
    cwd: str
    """A Snapshot path; the root is the empty path."""
    env: tuple[tuple[str, str], ...]
    timeout_ms: int
    setups: tuple[Setup, ...] = ()
    """In the order in which they run, and in which their `path` is searched."""
    cache: tuple[str, ...] = ()
    """Snapshot paths of the folders that are kept for the Eval. The Snapshot has nothing there."""
    secrets: tuple[str, ...] = ()
    runs_on: str | None = None
    """The label that a worker must have."""

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Self:
        command = cls(*_frozen(data))
        return command._replace(setups=tuple(map(Setup.from_json, command.setups)))

    def arguments(self, workspace: str) -> list[str]:
        """The command line for a Snapshot checked out at the absolute path `workspace`."""
        return [
            text if path is None else f"{text}{workspace}/{path}" if path else text + workspace
            for text, path in self.argv
        ]


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def is_toolchain(script: str) -> bool:
    """Tells the two kinds of name in `Scope.scripts` apart. The other is an Artifact's."""
    return ":" in script


def script_title(script: str) -> str:
    """For the start of a sentence."""
    setup, _, command = script.partition(": ")
    if is_toolchain(script):
        return f"The toolchain command `{command}` of the setup {setup}"
    return f"The fingerprint script of {script}"


def read_printed(script: str, stdout: bytes) -> str:
    """What one of `Scope.scripts` adds to Keys, given its output."""
    if not is_toolchain(script):
        return read_fingerprint(stdout)
    text = " ".join(stdout.decode(errors="backslashreplace").split())
    if not text:
        raise Refusal("It printed nothing.", code="invalid_fingerprint")
    if text.isprintable() and len(text) <= _LONGEST_VERSION:
        return text
    start = "".join(filter(str.isprintable, text[: _LONGEST_VERSION // 2]))
    return f"{start}… {sha256(stdout).hexdigest()}"


def read_fingerprint(stdout: bytes) -> str:
    """The fingerprint that a script printed."""
    if match := _FINGERPRINT.fullmatch(stdout):
        return match[1].decode()
    raise Refusal(
        "A fingerprint script must print one line of 1 to 128 letters, digits, '.', '_', ':' "
        f"or '-'; it printed {stdout[:160].decode(errors='replace')!r}.",
        code="invalid_fingerprint",
    )
