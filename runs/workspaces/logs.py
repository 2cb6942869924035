"""A command's output: capped as it arrives, and cleaned when it is read."""

import re

HEAD_BYTES = 128 * 1024
TAIL_BYTES = 384 * 1024

_UNPRINTABLE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                       # colours and cursor movement
    | \x1b [\]PX^_] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )  # titles, links and other strings
    | \x1b [ -/]* [0-~]                                 # every other escape
    | [\x00-\x08\x0b-\x1f\x7f-\x9f]
    """,
    re.VERBOSE,
)


class Capture:
    """The start and the end of a stream of any length."""

    def __init__(self) -> None:
        self.kept = bytearray()
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self.kept += chunk
        del self.kept[HEAD_BYTES:-TAIL_BYTES]


def render(kept: bytes, size: int) -> str:
    """The text of what a Capture kept of `size` bytes."""
    if size == len(kept):
        return _clean(kept)
    head, tail = _clean(kept[:HEAD_BYTES]), _clean(kept[HEAD_BYTES:])
    return f"{head}\n[{size - len(kept):,} bytes left out]\n{tail}"


def _clean(output: bytes) -> str:
    # A progress bar redraws its line after a lone CR. Each state gets a line of its own.
    lines = output.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return _UNPRINTABLE.sub("", lines.decode(errors="replace"))
