"""What a Convergence examines, and the files that people list it in."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any

from runs.agents import strict_json
from runs.errors import LimitExceeded, Refusal

MOST_ITEMS = 10_000
LONGEST_ITEM = 128 * 1024
"""In characters. A model is always shown the whole of an item."""
MOST_FILE_BYTES = 32 * 1024**2

_FILE_SHAPES = [(path, text) for path in ("path", "file") for text in ("content", "text")]
_SEPARATORS = ",;\t"
_FORMATS = "Give a .json file with an array, a .jsonl file with a value on each line, or a .csv."


class InvalidItems(Refusal):
    code = "invalid_items"


@dataclass(frozen=True)
class Item:
    id: str
    """Unique in its Convergence: a file's path, or a position that counts from 1."""
    value: Any
    """The JSON that `surviving_items` gives back."""
    path: str | None
    text: str
    """What models are shown, and what the line of a Finding counts in."""

    @property
    def name(self) -> str:
        return self.path or f"item {self.id}"


def items_of(values: Sequence[Any]) -> list[Item]:
    """Items for any JSON values. Raises a Refusal."""
    if len(values) > MOST_ITEMS:
        raise LimitExceeded(f"A Convergence takes {MOST_ITEMS:,} items at most.")
    return [_item(str(position), value) for position, value in enumerate(values, 1)]


def read_items(name: str, content: bytes) -> list[Item]:
    """The items of a JSON array, JSON Lines or CSV. Raises a Refusal."""
    if len(content) > MOST_FILE_BYTES:
        raise LimitExceeded(f"A file of items may have {MOST_FILE_BYTES // 1024**2} MiB at most.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidItems(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text:
        raise InvalidItems(f"{name} holds NUL bytes. Save it as UTF-8 text.")
    if not text.strip():
        raise InvalidItems(f"{name} is empty.")
    suffix, opening = PurePath(name).suffix.lower(), text.lstrip()[0]
    if suffix in (".csv", ".tsv") or (opening not in '[{"' and "json" not in suffix):
        return items_of(_rows(name, text))
    if suffix not in (".jsonl", ".ndjson") and opening == "[":
        return items_of(_json(name, text))
    values = _lines(name, text)
    if suffix == ".json" and len(values) == 1:  # Such as {"items": […]}.
        raise InvalidItems(f"{name} holds one value that is not an array. {_FORMATS}")
    return items_of(values)


def _item(position: str, value: Any) -> Item:
    try:
        value = strict_json.loads(json.dumps(value))
    except (ValueError, RecursionError) as error:
        raise InvalidItems(f"Item {position} cannot be read: {error}.") from None
    path, text = _shown(value)
    if (size := len(text) + len(path or "")) > LONGEST_ITEM:
        raise LimitExceeded(
            f"Item {position} has {size:,} characters, and may have {LONGEST_ITEM:,}. Split it."
        )
    return Item(position, value, path, text)


def _shown(value: Any) -> tuple[str | None, str]:
    if isinstance(value, str):
        return None, value
    if isinstance(value, dict) and all(isinstance(member, str) for member in value.values()):
        for path, text in _FILE_SHAPES:
            if value.keys() == {path, text}:
                return value[path] or None, value[text]
    # Sorted, so that a line is the same line after a database has reordered the keys.
    return None, json.dumps(value, ensure_ascii=False, indent=2, sort_keys=True)


def _json(name: str, text: str, line: int | None = None) -> Any:
    try:
        return strict_json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidItems(
            f"{name}:{line or error.lineno}: This is not JSON: {error.msg}. {_FORMATS}"
        ) from None
    except ValueError as error:
        place = f"{name}:{line}" if line else name
        raise InvalidItems(f"{place}: This JSON cannot be read: {error}.") from None


def _lines(name: str, text: str) -> list[Any]:
    lines = enumerate(io.StringIO(text, newline=None), 1)
    values = (_json(name, line, number) for number, line in lines if line.strip())
    return list(islice(values, MOST_ITEMS + 1))


def _rows(name: str, text: str) -> list[dict[str, str]]:
    separator = max(_SEPARATORS, key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    filled = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    try:
        rows = list(islice(filled, MOST_ITEMS + 2))  # The header, and one too many.
    except csv.Error as error:
        raise InvalidItems(f"{name}:{reader.line_num}: This is not CSV: {error}.") from None
    if len(rows) < 2:
        raise InvalidItems(f"{name} has no item. Its first row names the columns.")
    columns = [cell.strip() for cell in rows[0][1]]
    if repeated := [each for each, count in Counter(columns).items() if each and count > 1]:
        raise InvalidItems(f"{name}:{rows[0][0]}: Two columns are named {repeated[0][:80]!r}.")
    named = {index: column for index, column in enumerate(columns) if column}
    for line, row in rows[1:]:
        if any(cell.strip() and index not in named for index, cell in enumerate(row)):
            raise InvalidItems(
                f"{name}:{line}: A cell is in a column that has no name. Remove any title above "
                "the row that names the columns, and quote cells that hold the separator."
            )
    return [{named[i]: cell for i, cell in enumerate(row) if i in named} for _, row in rows[1:]]
