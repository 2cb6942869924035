"""Bytes read as TOML that holds only what JSON can, and the places within it."""

import math
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from datetime import date, time
from functools import cached_property
from typing import Any, NamedTuple

from runs.artifacts.positions import KeyPath, key_lines, line_nested_past
from runs.artifacts.problems import Problem, quote

MAX_DEPTH = 32
_TOO_DEEP = f"Tables and arrays may nest {MAX_DEPTH} deep at most."
_TOO_LARGE = "A whole number must fit in 64 bits."
_BARE_KEY = re.compile(r"[A-Za-z0-9_$-]{1,80}")


class Unreadable(Exception):
    """Nothing can be read from the file."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.message = message


class Fault(NamedTuple):
    """A Problem that does not know its file yet: the same bytes may be at several paths."""

    key: KeyPath
    message: str
    line: int | None = None


class Document:
    """`data` is None if the file could not be parsed. Readers add to `faults`."""

    def __init__(self, content: bytes, *, dates_as_text: bool = False) -> None:
        self.text = ""
        self.data: dict[str, Any] | None = None
        self.faults: list[Fault] = []
        try:
            self.text = decode(content)
            self.data = _parse(self.text)
        except Unreadable as error:
            self.faults.append(Fault((), error.message, error.line))
        else:
            self.faults.extend(_remove_unstorable(self.data, (), dates_as_text))

    def problems(self, file: str) -> list[Problem]:
        return [
            Problem(file, line or self.line_of(key), dotted(key), message)
            for key, message, line in self.faults
        ]

    def line_of(self, key: KeyPath) -> int:
        """The line of `key`, or of the nearest table that should hold it."""
        while key and key not in self._lines:
            key = key[:-1]
        return self._lines[key] if key else 1

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        return key_lines(self.text) if self.data else {}


class Site(NamedTuple):
    """A key in a file, to blame."""

    file: str
    document: Document
    key: KeyPath = ()

    def at(self, *key: str | int) -> "Site":
        return Site(self.file, self.document, (*self.key, *key))

    def has(self, key: str) -> bool:
        """Whether the table here has `key`."""
        table: Any = self.document.data
        for step in self.key:
            table = table[step]
        return key in table

    def problem(self, message: str, missing: str | None = None) -> Problem:
        line = self.document.line_of(self.key)
        return Problem(self.file, line, dotted(self.key), message, missing)


def dotted(key: KeyPath) -> str:
    return "".join(
        f"[{step}]" if isinstance(step, int) else "." + _written(step) for step in key
    ).removeprefix(".")


def _written(name: str) -> str:
    return name if _BARE_KEY.fullmatch(name) else quote(name)


def decode(content: bytes) -> str:
    advice = "Save it as UTF-8, not as UTF-16 or in a Windows code page."
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise Unreadable(line, f"The file is not UTF-8 (byte {byte:#04x}). {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Unreadable(line, f"The file holds a NUL byte. {advice}")
    return text


def _parse(text: str) -> dict[str, Any]:
    # tomllib recurses into brackets, and its cost grows with the square of a key's dots.
    if line := line_nested_past(text, MAX_DEPTH):
        raise Unreadable(line, _TOO_DEEP)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"\(at line (\d+), column (\d+)\)$", str(error))
        line = int(place[1]) if place else text.rstrip().count("\n") + 1
        culprit = _odd_character(text.split("\n")[line - 1], int(place[2])) if place else ""
        raise Unreadable(line, f"This is not valid TOML: {str(error)[-200:]}.{culprit}") from None
    except ValueError:
        longest = max(re.findall(r"[0-9_]+", text), key=len)
        line = text.count("\n", 0, text.index(longest)) + 1
        raise Unreadable(line, _TOO_LARGE) from None


def _odd_character(line: str, column: int) -> str:
    """A no-break space or a curly quote looks right, so it is named."""
    found = line.removesuffix("\r")[column - 1 : column]
    if found.isascii() and found.isprintable():
        return ""
    name = "carriage return" if found == "\r" else unicodedata.name(found, "unnamed").lower()
    return f" The character there is U+{ord(found):04X} ({name})."


def _remove_unstorable(container: Any, path: KeyPath, dates_as_text: bool) -> Iterator[Fault]:
    """Replace with None, which TOML cannot hold, each value that no database should get."""
    for step, value in container.items() if isinstance(container, dict) else enumerate(container):
        if isinstance(step, str) and "\0" in step:
            yield Fault((*path, step), "A key cannot hold a NUL character.")
        if dates_as_text and isinstance(value, (date, time)):
            container[step] = value.isoformat()
        elif reason := _why_unstorable(value, len(path)):
            container[step] = None
            yield Fault((*path, step), reason)
        elif isinstance(value, (dict, list)):
            yield from _remove_unstorable(value, (*path, step), dates_as_text)


def _why_unstorable(value: object, depth: int) -> str | None:
    if depth >= MAX_DEPTH:
        return _TOO_DEEP
    if isinstance(value, str):
        return "A string cannot hold a NUL character." if "\0" in value else None
    if isinstance(value, (date, time)):
        return "Dates and times are not allowed. Put the value in quotes."
    if isinstance(value, float) and not math.isfinite(value):
        return "A number must be finite: inf and nan are not allowed."
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return _TOO_LARGE
    return None
