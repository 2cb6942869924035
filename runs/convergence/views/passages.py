"""The numbered lines around the one that a Finding points at."""

from collections.abc import Sequence
from typing import NamedTuple

LONGEST_LINE = 400
"""Of an excerpt. A minified file has one line."""


class Line(NamedTuple):
    number: int
    text: str
    marked: bool


def excerpt(lines: Sequence[str], marked: int | None, reach: int = 3) -> list[Line]:
    """The lines around one, or else the first."""
    first = max((marked or 1) - reach, 1)
    last = min(marked + reach if marked else 2 * reach + 1, len(lines))
    return [
        Line(number, _clipped(_plain(lines[number - 1])), number == marked)
        for number in range(first, last + 1)
    ]


def _plain(line: str) -> str:
    return line.removesuffix("\r")


def _clipped(line: str) -> str:
    return line[:LONGEST_LINE] + "…" * (len(line) > LONGEST_LINE)
