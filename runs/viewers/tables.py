"""CSV as a table, and which cells differ between two. No value is read as anything but text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from runs.viewers.characters import visible
from runs.viewers.rows import Row, near_changes, rows_of, stretches

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars"}
"""The rarer in ordinary text, the earlier: that settles a tie."""
_DECLARED = re.compile(r"sep=([\t;,|])\r?\n")  # Excel's
_MOST_COLUMNS = 500
_MOST_CELLS = 1_000_000


class NotATable(ValueError):
    pass


class Table(NamedTuple):
    records: list[list[str]]
    lines: list[int]
    """Where each record starts."""
    separator: str

    @property
    def width(self) -> int:
        return max(map(len, self.records), default=0)


class Grid(NamedTuple):
    html: str
    rows: int
    left_out: int
    """Rows that belong in it, but for which there was no room."""
    cells: int


def table_of(text: str) -> Table:
    text = text.removeprefix("\ufeff")
    declared = _DECLARED.match(text)
    separator = declared[1] if declared else max(SEPARATORS, key=lambda each: _fit(text, each))
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    table, line = Table([], [], separator), 1
    try:
        for record in reader:
            if record and not (declared and line == 1):
                table.records.append(record)
                table.lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise NotATable(f"the row at line {line} is not valid CSV ({error})") from None
    if table.width > _MOST_COLUMNS or table.width * len(table.records) > _MOST_CELLS:
        raise NotATable(f"it has more than {_MOST_COLUMNS} columns or {_MOST_CELLS:,} cells")
    return table


def grid(old: Table, new: Table, most_cells: int) -> Grid:
    """The rows that differ, with their context. A table compared with itself is shown whole."""
    columns = rows_of(_heading(old), _heading(new))
    before = [[_at(record, column.old) for column in columns] for record in old.records]
    after = [[_at(record, column.new) for column in columns] for record in new.records]
    shared = [at for at, column in enumerate(columns) if None not in (column.old, column.new)]

    def identities(records: list[list[str | None]]) -> list[str]:
        return [repr([record[at] for at in shared]) for record in records]

    rows = [
        Row(i, j, i is not None and j is not None and before[i] == after[j])
        for i, j, _ in rows_of(identities(before), identities(after))
    ]
    wanted = range(len(rows)) if old is new else sorted({0, *near_changes(rows)})[: len(rows)]
    shown = wanted[: max(most_cells // (len(columns) + 1), 1)]
    end = wanted[len(shown)] if len(shown) < len(wanted) else len(rows)
    html = []
    for stretch, is_shown in stretches(shown, range(end)):
        if not is_shown:
            count = f"{len(stretch):,} unchanged row{'s' * (len(stretch) > 1)}"
            html.append(f'<tr class="folded"><td colspan="{len(columns) + 1}">{count}</td></tr>')
            continue
        for at in stretch:
            i, j, same = rows[at]
            kind = (
                "same" if same else "added" if i is None else "removed" if j is None else "edited"
            )
            line = new.lines[j] if j is not None else old.lines[i or 0]
            absent = [None] * len(columns)
            pair = absent if i is None else before[i], absent if j is None else after[j]
            cells = "".join(_cells(*pair, tag="td" if at else "th"))
            html.append(f'<tr class="{kind}"><th scope="row">{line}</th>{cells}</tr>')
    cells_shown = len(shown) * (len(columns) + 1)
    return Grid("".join(html), len(new.records), len(wanted) - len(shown), cells_shown)


def _fit(text: str, separator: str) -> int:
    """How many of the first records it splits into the same number of cells."""
    reader = csv.reader(io.StringIO(text[:65536], newline=""), delimiter=separator)
    widths = Counter(len(record) for record in islice(reader, 100) if len(record) > 1)
    return max(widths.values(), default=0) or separator == ","


def _heading(table: Table) -> list[str]:
    first = table.records[0] if table.records else []
    return first + [""] * (table.width - len(first))


def _at(record: list[str], column: int | None) -> str | None:
    return record[column] if column is not None and column < len(record) else None


def _cells(before: Sequence[str | None], after: Sequence[str | None], tag: str) -> Iterator[str]:
    for old, new in zip(before, after, strict=True):
        if old == new:
            yield f"<{tag}>{_text(new or '')}</{tag}>"
        else:
            removed = "" if old is None else f"<del>{_text(old)}</del>"
            added = "" if new is None else f"<ins>{_text(new)}</ins>"
            yield f"<{tag}>{removed}{added}</{tag}>"


def _text(cell: str) -> str:
    return visible(cell.replace("\r\n", "\n"))
