"""All that the CLI prints passes through here, so no Eval, log or name can steer a terminal."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

# Whole escape sequences first, so that a coloured log reads as plain text.
_UNSAFE = (
    r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)

BOLD, DIM, RED, GREEN, YELLOW, MAGENTA, CYAN = "1", "2", "1;31", "1;32", "1;33", "1;35", "36"
_COLOURS = {
    "GREEN": GREEN,
    "RED": RED,
    "ERROR": MAGENTA,
    "YELLOW": YELLOW,
    "DEFERRED": YELLOW,
    "PROVISIONAL": YELLOW,
    "WAITING_HUMAN": YELLOW,
}


class Styled(NamedTuple):
    text: str
    style: str = ""


Span = str | Styled


def status(name: str, width: int = 0) -> Styled:
    return Styled(name.ljust(width), _COLOURS.get(name, CYAN))


def dim(text: str) -> Styled:
    return Styled(text, DIM)


def bold(text: str) -> Styled:
    return Styled(text, BOLD)


def is_terminal() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def harmless(text: str) -> str:
    """Without escape sequences and control characters, but for tabs and line feeds."""
    return text if text.isprintable() else re.sub(_UNSAFE, "", text)


def one_line(text: str) -> str:
    """Text from elsewhere cannot start a line of its own, and pose as a verdict."""
    return text if text.isprintable() else " ".join(harmless(text).splitlines())


def say(*spans: Span) -> None:
    say_all([spans])


def say_all(lines: Iterable[Sequence[Span]]) -> None:
    _write(sys.stdout, as_text(lines, coloured=is_terminal() and not os.environ.get("NO_COLOR")))


def as_text(lines: Iterable[Sequence[Span]], *, coloured: bool = False) -> str:
    rendered = ("".join([_render(span, coloured) for span in line]).rstrip() for line in lines)
    return "".join(f"{line}\n" for line in rendered)


def say_table(rows: Sequence[Sequence[Span]], indent: str = "") -> None:
    cells = [[Styled(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    widths = [max(len(cell.text) for cell in column) for column in zip(*cells, strict=True)]
    say_all([indent, *_padded(row, widths)] for row in cells)


def print_text(text: str) -> None:
    _write(sys.stdout, harmless(text))


def print_json(value: object) -> None:
    _write(sys.stdout, json.dumps(value, indent=2 if is_terminal() else None) + "\n")


def warn(message: str) -> None:
    _write(sys.stderr, harmless(message) + "\n")


def _padded(row: Sequence[Styled], widths: Sequence[int]) -> Iterable[Span]:
    for cell, width in zip(row, widths, strict=True):
        yield cell
        yield " " * (width - len(cell.text) + 2)


def _render(span: Span, coloured: bool) -> str:
    if isinstance(span, str):
        return one_line(span)
    text = one_line(span.text)
    return f"\x1b[{span.style}m{text}\x1b[0m" if coloured and span.style and text else text


def _write(stream: TextIO, text: str) -> None:
    # A name that the terminal cannot show must not turn a verdict into a traceback.
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()
