"""The rows of any table as text, within the limits on a dataset."""

from collections.abc import Iterable
from typing import NamedTuple

from runs.errors import LimitExceeded

MAX_BYTES = 64 * 1024**2
MAX_ROWS = 100_000
MAX_COLUMNS = 1000
MAX_VALUES = 5_000_000
TOP_ROWS = 30
"""The header is among the first rows that are not empty."""


class Row(NamedTuple):
    number: int
    """As a spreadsheet shows it, or its line in JSON Lines."""
    cells: tuple[str, ...]


def past(name: str, limit: str) -> LimitExceeded:
    return LimitExceeded(f"{name} is past the limit {limit}.")


def check_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise past(name, "dataset_bytes, 64 MiB")


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS + TOP_ROWS:
        raise past(name, f"dataset_rows, {MAX_ROWS:,}")
    if columns > MAX_COLUMNS:
        raise past(name, f"dataset_columns, {MAX_COLUMNS:,}")
    if rows * columns > MAX_VALUES:
        raise past(name, f"dataset_values, {MAX_VALUES:,} rows by columns")


def filled_rows(name: str, rows: Iterable[Row]) -> list[Row]:
    """Those that show something, without what a spreadsheet does not show."""
    kept: list[Row] = []
    size = width = 0
    for number, cells in rows:
        # A workbook stores a text once, however many cells show it.
        check_size(name, size := size + sum(map(len, cells)))
        if any(cells) and any(tidy := tuple(map(_tidy, cells))):
            kept.append(Row(number, tidy))
            check_shape(name, len(kept), width := max(width, len(tidy)))
    return kept


def _tidy(text: str) -> str:
    """A text of several lines may be code, so it keeps its indent."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\n\ufeff").rstrip()
    return text if "\n" in text else text.lstrip()
