"""CSV, JSON Lines and .xlsx, as rows of text under a header."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from statistics import median_high
from typing import NamedTuple

from runs.artifacts.documents import Unreadable, decode
from runs.artifacts.problems import quote
from runs.errors import Refusal
from runs.iterations.audit.documents import parse_json, read_text, why_invalid
from runs.iterations.cases.grid import (
    MAX_BYTES,
    TOP_ROWS,
    Row,
    check_shape,
    check_size,
    filled_rows,
)
from runs.iterations.cases.slots import slot_name

_SEPARATORS = ",;\t|"
_STATED_SEPARATOR = re.compile(r'"?sep=([,;\t|])"?\r?\n', re.IGNORECASE)
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"

csv.field_size_limit(MAX_BYTES)


class Sheet(NamedTuple):
    headers: tuple[str, ...]
    """As written. No two have the same `slot_name`."""
    rows: list[Row]
    """At least one, each with a cell for every header."""
    header_row: int | None = None
    """None in JSON Lines."""
    name: str | None = None
    sheet_names: tuple[str, ...] = ()
    """Only a workbook has these two."""


def read_sheet(
    name: str,
    content: bytes,
    sheet: str | None = None,
    header_row: int | None = None,
    wanted: Collection[str] = (),
) -> Sheet:
    """`wanted` are the names of slots, which help to tell the header from a title."""
    check_size(name, len(content))
    if content.startswith(_ZIP):
        from runs.iterations.cases.workbooks import read_workbook  # openpyxl is slow to import.

        title, titles, rows = read_workbook(name, content, sheet)
        found = _under_header(name, rows, header_row, wanted)
        return found._replace(name=title, sheet_names=titles)
    suffix = name.lower().rpartition(".")[2]
    if content.startswith(_OLD_OFFICE) or suffix in ("xls", "xlsx", "json"):
        raise Refusal(
            f"{name}: This is not CSV, JSON Lines (.jsonl) or an .xlsx workbook without a "
            "password. Save it as one of those."
        )
    if sheet is not None:
        raise Refusal(f"{name}: Only a workbook has sheets.")
    if suffix in ("jsonl", "ndjson"):
        return _json_lines(name, read_text(name, content))
    return _separated(name, content, header_row, wanted)


def _json_lines(name: str, text: str) -> Sheet:
    headers: dict[str, str] = {}
    records: dict[int, dict[str, str]] = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            record = parse_json(line)
        except ValueError as error:
            raise Refusal(f"{name}:{number}: {why_invalid(error)}") from None
        if not isinstance(record, dict):
            raise Refusal(f"{name}:{number}: Each line must be one JSON object.")
        _refuse_twins(f"{name}:{number}", list(record))
        headers |= {slot: key for key in record if (slot := slot_name(key)) not in headers}
        records[number] = {slot_name(key): _json_text(value) for key, value in record.items()}
        check_shape(name, len(records), len(headers))
    if not headers:
        raise Refusal(f"{name}: There are no rows.")
    rows = [Row(n, tuple(each.get(slot, "") for slot in headers)) for n, each in records.items()]
    return Sheet(tuple(headers.values()), rows)


def _json_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def _separated(name: str, content: bytes, header_row: int | None, wanted: Collection[str]) -> Sheet:
    try:
        text = decode(content)
    except Unreadable as error:
        advice = 'In Excel, choose "CSV UTF-8", or give the .xlsx itself.'
        raise Refusal(f"{name}:{error.line}: {error.message} {advice}") from None
    if stated := _STATED_SEPARATOR.match(text):
        text, separator = text[stated.end() :], stated[1]
    else:
        separator = max(_SEPARATORS, key=lambda each: _fitness(text, each, header_row, wanted))
    rows = filled_rows(name, _records(name, text, separator))
    found = _under_header(name, rows, header_row, wanted)
    header, *body = (row for row in rows if row.number >= (found.header_row or 0))
    for number, cells in body:
        if any(cells[len(header.cells) :]):
            raise Refusal(
                f"{name}, row {number}: This has more cells than the header in row "
                f"{header.number}. Put a text that holds {quote(separator)} in double quotes."
            )
    return found


def _records(name: str, text: str, separator: str) -> Iterator[Row]:
    lines, number = io.StringIO(text, newline=""), 0
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield Row(number, tuple(cells))
    except csv.Error:
        raise Refusal(
            f"{name}, row {number + 1}: A double quote is not closed, or text follows it. "
            'Within a quoted text, write each " twice.'
        ) from None


def _fitness(
    text: str, separator: str, header_row: int | None, wanted: Collection[str]
) -> tuple[int, ...]:
    """`csv.Sniffer` is misled by titles, and by the commas of prose."""
    top: list[Row] = []
    with suppress(Refusal):
        records = _records("", text[: MAX_BYTES // 64], separator)
        top.extend(islice((row for row in records if any(row.cells)), 2 * TOP_ROWS))
    if not (header := _header(top, header_row, wanted)):
        return ()
    fitting = sum(len(row.cells) == len(header.cells) for row in top)
    return _named(header, wanted), _filled(header), fitting, len(header.cells)


def _header(rows: Sequence[Row], number: int | None, wanted: Collection[str]) -> Row | None:
    """The row with most of the wanted names, else the first that is too wide for a title."""
    if number is not None or not rows:
        return next((row for row in rows if row.number == number), None)
    usual = median_high(map(_filled, rows[: 2 * TOP_ROWS]))
    return max(rows[:TOP_ROWS], key=lambda row: (_named(row, wanted), 2 * _filled(row) > usual))


def _named(row: Row, wanted: Collection[str]) -> int:
    return len({name for cell in row.cells if (name := slot_name(cell[:200])) in wanted})


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _under_header(name: str, rows: list[Row], number: int | None, wanted: Collection[str]) -> Sheet:
    if not (header := _header(rows, number, wanted)):
        raise Refusal(f"{name}: Row {number} is empty." if rows else f"{name}: There are no rows.")
    # Tables that were pasted below one another repeat their header.
    body = [row for row in rows if row.number > header.number and row.cells != header.cells]
    if not body:
        raise Refusal(f"{name}: There are no rows below the header in row {header.number}.")
    used = sorted({at for row in (header, *body) for at, cell in enumerate(row.cells) if cell})

    def cells(row: Row) -> tuple[str, ...]:
        return tuple(row.cells[at] if at < len(row.cells) else "" for at in used)

    headers = [
        " ".join(text.split()) if slot_name(text) else f"Column {at + 1}"
        for at, text in zip(used, cells(header), strict=True)
    ]
    _refuse_twins(f"{name}, row {header.number}", headers)
    return Sheet(tuple(headers), [Row(row.number, cells(row)) for row in body], header.number)


def _refuse_twins(place: str, headers: list[str]) -> None:
    seen: set[str] = set()
    for header in headers:
        if slot_name(header) in seen:
            raise Refusal(
                f"{place}: Two columns are called {quote(header)}. "
                f"Rename one, for example to {quote(f'{header} 2')}."
            )
        seen.add(slot_name(header))
