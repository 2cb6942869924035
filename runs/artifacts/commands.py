"""A command with its references resolved, ready for any workspace that holds the Snapshot."""

import re
from typing import NamedTuple

from runs.errors import Refusal

_FINGERPRINT = re.compile(rb"([A-Za-z0-9._:-]{1,128})(?:\r?\n)?")


class Command(NamedTuple):
    """Survives a trip through JSON: `Command(*json.loads(json.dumps(command)))`."""

    argv: tuple[tuple[str, str | None], ...]
    """Each item is a text, followed by the location of a Snapshot path unless that is None."""
    cwd: str
    """A Snapshot path; the root is the empty path."""
    env: tuple[tuple[str, str], ...]
    timeout_ms: int

    def arguments(self, workspace: str) -> list[str]:
        """The command line for a Snapshot checked out at the absolute path `workspace`."""
        return [
            text if path is None else f"{text}{workspace}/{path}" if path else text + workspace
            for text, path in self.argv
        ]


def read_fingerprint(stdout: bytes) -> str:
    """The fingerprint that a script printed."""
    if match := _FINGERPRINT.fullmatch(stdout):
        return match[1].decode()
    raise Refusal(
        "A fingerprint script must print one line of 1 to 128 letters, digits, '.', '_', ':' "
        f"or '-'; it printed {stdout[:160].decode(errors='replace')!r}.",
        code="invalid_fingerprint",
    )
