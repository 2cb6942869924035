"""One sheet of an .xlsx workbook, as a person sees it."""

import io
import re
import warnings
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from openpyxl import load_workbook
from openpyxl.cell.read_only import EMPTY_CELL
from openpyxl.utils import column_index_from_string

from runs.artifacts.problems import quote
from runs.errors import Refusal
from runs.iterations.cases.formats import shown
from runs.iterations.cases.grid import MAX_BYTES, MAX_VALUES, Row, check_size, filled_rows, past

_MOST_UNPACKED = 2 * MAX_BYTES
_LAST_ROW = 2**20
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >]")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")

# It warns of each feature that saving the workbook again would lose.
warnings.filterwarnings("ignore", module="openpyxl")


class Worksheet(NamedTuple):
    name: str
    sheet_names: tuple[str, ...]
    rows: list[Row]


def read_workbook(name: str, content: bytes, sheet: str | None) -> Worksheet:
    """Without `sheet`, the first that is neither hidden nor empty."""
    try:
        # zipfile never unpacks more than the size that a member declares.
        members = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(each.file_size for each in members) > _MOST_UNPACKED:
            raise past(name, "workbook_bytes, 128 MiB once unpacked")
        return _read(name, content, sheet)
    except Refusal:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise Refusal(f"{name}: This is damaged, or is not an .xlsx workbook.") from error


def _read(name: str, content: bytes, sheet: str | None) -> Worksheet:
    pages = _open(content, values=True).worksheets
    visible = [page for page in pages if page.sheet_state == "visible"]
    titles = tuple(page.title for page in visible)
    chosen = visible
    if sheet is not None:
        chosen = [page for page in pages if page.title.casefold() == sheet.casefold()]
        if not chosen:
            listed = ", ".join(map(quote, titles))
            raise Refusal(f"{name}: There is no sheet {quote(sheet)}. It has {listed}.")
    for page in chosen:
        with page._get_source() as source:  # A sheet that is streamed tells nothing of merges.
            xml = source.read()
        if _FORMULA.search(xml):
            _refuse_uncalculated(name, page, content)
        texts = (Row(n, _texts(cells)) for n, cells in enumerate(_cells(name, page), 1) if cells)
        if rows := filled_rows(name, texts):
            return Worksheet(page.title, titles, _with_merged(name, rows, xml))
    raise Refusal(f"{name}: There are no rows.")


def _open(content: bytes, *, values: bool) -> Any:
    return load_workbook(io.BytesIO(content), read_only=True, data_only=values, keep_links=False)


def _cells(name: str, page: Any) -> Iterator[tuple[Any, ...]]:
    page.reset_dimensions()  # Some programs state them wrongly, and the rest would be cut off.
    count = 0
    for number, cells in enumerate(page.iter_rows(), 1):
        count += len(cells)
        if count > MAX_VALUES or number > _LAST_ROW:
            raise past(name, f"dataset_values, {MAX_VALUES:,} rows by columns")
        yield cells


def _texts(cells: tuple[Any, ...]) -> tuple[str, ...]:
    texts = ["" if each.value is None else shown(each.value, each.number_format) for each in cells]
    while texts and not texts[-1]:
        texts.pop()
    return tuple(texts)


def _refuse_uncalculated(name: str, page: Any, content: bytes) -> None:
    """A script saves formulas without their values, which would read as empty cells."""
    blank = {
        (cell.row, cell.column)
        for cells in _cells(name, page)
        for cell in cells
        if cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"
    }
    for cells in _cells(name, _open(content, values=False)[page.title]) if blank else ():
        for cell in cells:
            if cell.data_type == "f" and (cell.row, cell.column) in blank:
                raise Refusal(
                    f"{name}: The formula in {cell.coordinate} has no saved value. "
                    "Open the workbook in a spreadsheet program and save it again."
                )


def _with_merged(name: str, rows: list[Row], xml: bytes) -> list[Row]:
    """A cell that is merged down several rows belongs to each of them."""
    numbers, size = [row.number for row in rows], 0
    for letters, top, bottom in _MERGED.findall(xml):
        column = column_index_from_string(letters.decode()) - 1
        first, end = bisect_left(numbers, int(top)), bisect_right(numbers, int(bottom))
        if first < end and numbers[first] == int(top) and column < len(rows[first].cells):
            text = rows[first].cells[column]
            for at in range(first + 1, end):
                number, cells = rows[at]
                before = cells[:column] + ("",) * (column - len(cells))
                rows[at] = Row(number, (*before, text, *cells[column + 1 :]))
                check_size(name, size := size + len(text) + 16 + len(rows[at].cells))
    return rows
