"""JSON files that people write, read key by key so that every fault is found in one pass."""

import json
import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec

from runs.agents import strict_json
from runs.artifacts.documents import Fault, Unreadable, decode, dotted
from runs.artifacts.problems import MOST_SUGGESTIONS, quote
from runs.artifacts.tables import Rule, Table, any_text, nonblank
from runs.errors import LimitExceeded, Refusal

T = TypeVar("T")

LARGEST_NUMBER = 2**53
"""Every reader of JSON holds whole numbers up to here exactly."""
TYPE_NAMES: dict[type, str] = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a decimal number",
    list: "an array",
    dict: "an object",
    type(None): "null",
}
_MOST_FAULTS = 20


def check_size(name: str, size: int, what: str, most_mib: int) -> None:
    if size > most_mib * 1024**2:
        raise LimitExceeded(f"{name}: This is past the limit of {most_mib} MiB {what}.")


def read_text(name: str, content: bytes) -> str:
    try:
        return decode(content)
    except Unreadable as error:
        raise Refusal(f"{name}:{error.line}: {error.message}") from None


def read_json(name: str, content: bytes) -> Any:
    try:
        return parse_json(read_text(name, content))
    except ValueError as error:
        line = f":{error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise Refusal(f"{name}{line}: {why_invalid(error)}") from None


def parse_json(text: str) -> Any:
    """As `strict_json.loads`, which copies what it reads. Few texts need that."""
    if "\\u" in text or text.count("{") + text.count("[") > strict_json.MAX_DEPTH:
        return strict_json.loads(text)
    try:
        return _decode_plain(text)
    except _Doubtful:
        return strict_json.loads(text)


class _Doubtful(Exception):
    """The strict reader will say what is wrong."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise _Doubtful
    return members


def _decimal(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise _Doubtful
    return number


_decode_plain = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=_decimal, parse_constant=_decimal
).decode


def json_file(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def why_invalid(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"This is not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
    return f"This JSON cannot be used: {str(error).partition(';')[0]}."


def is_whole_decimal(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()


def mismatch(expected: type, value: object) -> str:
    return f"Expected {TYPE_NAMES[expected]}, not {TYPE_NAMES[type(value)]}."


class Fields(Table):
    """A JSON object. A null reads as an absent key."""

    def expect(self, *known: str) -> None:
        """Other tools add keys of their own, so only a slip of the pen is refused."""
        for key in self.data:
            if key in known or len(self._faults) >= MOST_SUGGESTIONS:
                continue
            if meant := _misspelt(key, [each for each in known if each not in self.data]):
                self.fault(f"Unknown key. Did you mean {quote(meant)}?", key)

    def require(self, *keys: str) -> None:
        for key in keys:
            if self.data.get(key) is None:
                self.fault("This key is required.", key)

    def needed(self, key: str, rule: Rule = nonblank) -> str:
        self.require(key)
        return self.text(key, rule) or ""

    def optional(self, key: str, default: str = "") -> str:
        return self.text(key, any_text) or default

    def flag(self, key: str) -> bool:
        return bool(self.value(key, bool))

    def number(self, key: str) -> int | None:
        whole = is_whole_decimal(self.data.get(key))
        number = int(self.data[key]) if whole else self.value(key, int)
        if number is None or 0 <= number <= LARGEST_NUMBER:
            return number
        self.fault(f"This must be between 0 and {LARGEST_NUMBER:,}.", key)
        return None

    def objects(self, key: str) -> Iterator["Fields"]:
        """The items of the array under `key`."""
        return self._children(key, list(enumerate(self.value(key, list) or ())))

    def members(self, key: str) -> Iterator["Fields"]:
        """The values of the object under `key`."""
        return self._children(key, (self.value(key, dict) or {}).items())

    def _children(self, key: str, items: Collection[tuple[str | int, Any]]) -> Iterator["Fields"]:
        for step, item in items:
            if isinstance(item, dict):
                yield Fields(item, self._faults, (*self._path, key, step))
            else:
                self.fault(mismatch(dict, item), key, step)

    def _typed(self, value: object, expected: type[T], *key: str | int) -> T | None:
        if type(value) is expected:
            return value
        if value is not None:
            self.fault(mismatch(expected, value), *key)
        return None


@contextmanager
def reading(name: str, document: object) -> Iterator[Fields]:
    """On leaving, refuses the document with all that was found wrong in it."""
    if not isinstance(document, dict):
        raise Refusal(f"{name}: {mismatch(dict, document)}")
    faults: list[Fault] = []
    yield Fields(document, faults)
    if faults:
        lines = [
            ": ".join(filter(None, [name, dotted(fault.key), fault.message]))
            for fault in faults[:_MOST_FAULTS]
        ]
        if len(faults) > _MOST_FAULTS:
            lines.append(f"{name}: And {len(faults) - _MOST_FAULTS:,} more.")
        raise Refusal("\n".join(lines))


def letters(word: str) -> str:
    """What is left of a name without its letter case and separators."""
    return "".join(filter(str.isalnum, word.lower()))


def _misspelt(key: str, choices: Collection[str]) -> str | None:
    by_letters = {letters(choice): choice for choice in choices}
    nearest = get_close_matches(letters(key[:80]), by_letters, n=1, cutoff=0.85)
    return by_letters[nearest[0]] if nearest else None
