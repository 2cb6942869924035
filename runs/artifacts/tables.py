"""Typed access to a TOML table. A wrong value is recorded and read as absent, so reading goes on
and every fault is found in one pass."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

from runs.artifacts.documents import Fault
from runs.artifacts.positions import KeyPath
from runs.artifacts.problems import MOST_SUGGESTIONS, quote, suggest

T = TypeVar("T")
Rule = Callable[[str], str | None]
"""Says what is wrong with a string, if anything is."""

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
MAX_ITEMS = 64
MAX_TIMEOUT_MS = 2**31 - 1
_TYPE_NAMES: dict[type, str] = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a decimal number",
    list: "an array",
    dict: "a table",
}


def any_text(text: str) -> None:
    return None


def nonblank(text: str) -> str | None:
    return None if text.strip() else "This cannot be blank."


def one_line(text: str) -> str | None:
    return "This cannot hold control characters." if CONTROL.search(text) else nonblank(text)


def a_name(text: str) -> str | None:
    if NAME.fullmatch(text):
        return None
    return (
        f"{quote(text)} is not a valid name. Use 1 to 64 ASCII letters, digits, '-' and '_', "
        "and start with a letter or digit."
    )


def a_variable(text: str) -> str | None:
    if not _VARIABLE.fullmatch(text):
        return "A variable's name has letters, digits and '_', and no digit first."
    if text.startswith("ARTIFACTIZE_"):
        return "Variables that start with ARTIFACTIZE_ are set by the worker."
    return None


def one_of(*choices: str) -> Rule:
    def rule(text: str) -> str | None:
        if text in choices:
            return None
        return f"{quote(text)} is not one of {', '.join(choices)}.{suggest(text, choices)}"

    return rule


class Table:
    def __init__(self, data: dict[str, Any], faults: list[Fault], path: KeyPath = ()) -> None:
        self.data = data
        self._faults = faults
        self._path = path

    def fault(self, message: str, *key: str | int) -> None:
        self._faults.append(Fault((*self._path, *key), message))

    def allow(self, known: Collection[str], retired: Mapping[str, str] = {}) -> None:
        """Refuse every other key. `retired` says what to write instead of some."""
        for key in self.data:
            if key not in known:
                hint = suggest(key, known) if len(self._faults) < MOST_SUGGESTIONS else ""
                hint = hint or f" The keys here are {', '.join(known)}."
                self.fault(retired.get(key) or f"Unknown key.{hint}", key)

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self.data:
                self.fault("This key is required.", key)

    def value(self, key: str, expected: type[T]) -> T | None:
        return self._typed(self.data.get(key), expected, key)

    def text(self, key: str, rule: Rule = nonblank) -> str | None:
        text = self.value(key, str)
        return text if text is not None and self._obeys(text, rule, key) else None

    def count(self, key: str, most: int, least: int = 1) -> int | None:
        number = self.data.get(key)
        if isinstance(number, float) and number.is_integer():
            number = int(number)
        count = self._typed(number, int, key)
        if count is None or least <= count <= most:
            return count
        self.fault(f"This must be between {least} and {most:,}.", key)
        return None

    def timeout(self, default: int) -> int:
        return self.count("timeout_ms", MAX_TIMEOUT_MS) or default

    def texts(self, key: str, rule: Rule = any_text) -> tuple[str, ...]:
        return tuple(
            item
            for index, item in enumerate(self.value(key, list) or ())
            if self._typed(item, str, key, index) is not None
            and self._obeys(item, rule, key, index)
        )

    def distinct(self, key: str, rule: Rule, *, may_be_empty: bool = True) -> tuple[str, ...]:
        if key not in self.data:
            return ()
        items = self.texts(key, rule)
        if self.data[key] == [] and not may_be_empty:
            self.fault("List at least one item, or remove the key.", key)
        if len(items) > MAX_ITEMS:
            self.fault(f"List at most {MAX_ITEMS} items, not {len(items):,}.", key)
            return ()
        for item in dict.fromkeys(item for item in items if items.count(item) > 1):
            self.fault(f"{quote(item)} is listed more than once.", key)
        return tuple(dict.fromkeys(items))

    def table(self, key: str) -> "Table | None":
        data = self.value(key, dict)
        return None if data is None else Table(data, self._faults, (*self._path, key))

    def named_tables(self, key: str) -> Iterator[tuple[str, "Table"]]:
        """The tables under `key`, in the order of their names."""
        if holder := self.table(key):
            for name in sorted(holder.data):
                holder._obeys(name, a_name, name)
                if table := holder.table(name):
                    yield name, table

    def _typed(self, value: object, expected: type[T], *key: str | int) -> T | None:
        if type(value) is expected:
            return value
        if value is not None:
            self.fault(f"Expected {_TYPE_NAMES[expected]}, not {_TYPE_NAMES[type(value)]}.", *key)
        return None

    def _obeys(self, text: str, rule: Rule, *key: str | int) -> bool:
        if message := rule(text):
            self.fault(message, *key)
        return not message
