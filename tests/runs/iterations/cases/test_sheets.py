import csv
import io
import random
import zipfile
from datetime import date, datetime, time, timedelta

import pytest
from openpyxl import Workbook

from runs.errors import LimitExceeded, Refusal
from runs.iterations.cases.sheets import read_sheet

CLEAN = ("Question", "Answer"), [("Hello, world; hi", "1,5"), ("Two\nlines", "")]


def table(name, content, **options):
    sheet = read_sheet(name, content.encode() if isinstance(content, str) else content, **options)
    return sheet.headers, [row.cells for row in sheet.rows]


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def book_of(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize(
    "text",
    [
        'Question,Answer\n"Hello, world; hi","1,5"\n"Two\nlines"',
        '\ufeffQuestion;Answer\r\n"Hello, world; hi";1,5\r\n;\r\n"Two\r\nlines";\r\n;\r\n',
        'Cases, spring;;\n;;\n;Question ;Answer\n;"Hello, world; hi"; 1,5\n;"Two\nlines";\n',
        'sep=\t\nQuestion\tAnswer\nHello, world; hi\t1,5\nQuestion\tAnswer\n"Two\nlines"\t\n',
    ],
)
def test_csv_as_spreadsheets_save_it_is_read_alike(text):
    assert table("a.csv", text) == CLEAN


def test_any_cells_survive_any_separator():
    dice = random.Random(9)
    for _ in range(150):
        headers = ("input", "b", "c")[: dice.randint(1, 3)]
        rows = [
            tuple("x{}x".format("".join(dice.choices(',;\t|"\n é', k=3))) for _ in headers)
            for _ in range(dice.randint(1, 5))
        ]
        writer = csv.writer(file := io.StringIO(), delimiter=dice.choice(",;\t"))
        writer.writerows([*[["Cases"], []][: dice.randint(0, 2)], headers, *rows])
        assert table("a.csv", file.getvalue(), wanted={"input"}) == (headers, rows)


def test_json_lines_may_differ_in_their_keys():
    text = '{"input": " a", "n": 1.5}\r\n\n{"Input": "b\u2028", "tags": ["x"], "n": null}'
    rows = [(" a", "1.5", ""), ("b\u2028", "", '["x"]')]
    assert table("a.jsonl", text) == (("input", "n", "tags"), rows)


def test_a_workbook_is_read_from_its_first_sheet_that_shows_something():
    book = book_of()
    book.create_sheet("Lookup").append(["hidden"])
    book["Lookup"].sheet_state = "hidden"
    cases = book.create_sheet("Cases")
    for row in ["Title"], [], ["input", "contains"], ["a", "yes"], ["b"], ["c"]:
        cases.append(row)
    cases.merge_cells("A1:B1")
    cases.merge_cells("B4:B5")
    sheet = read_sheet("a.xlsx", saved(book), wanted={"input"})
    assert (sheet.name, sheet.sheet_names, sheet.header_row) == ("Cases", ("Sheet", "Cases"), 3)
    assert sheet.rows == [(4, ("a", "yes")), (5, ("b", "yes")), (6, ("c", ""))]
    with pytest.raises(Refusal, match=r'no sheet "Tests"\. It has "Sheet", "Cases"'):
        read_sheet("a.xlsx", saved(book), "Tests")


def test_numbers_and_dates_read_as_they_are_shown():
    cells = [
        (4.0, "General", "4"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (2.675, "0.00", "2.68"),
        (0.155, "0.0%", "15.5%"),
        (501, "00000", "00501"),
        (-1234.5, '"$"#,##0.00', "-$1,234.50"),
        (-3, "#,##0_);[Red](#,##0)", "(3)"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (1500, "0.00E+00", "1500"),
        (date(2026, 3, 1), "mm-dd-yy", "2026-03-01"),
        (date(2026, 3, 1), "d mmm yyyy;@", "1 Mar 2026"),
        (datetime.fromisoformat("2026-03-01 14:05"), "dd\\.mm\\.yy hh:mm", "01.03.26 14:05"),
        (time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (timedelta(hours=26, minutes=3), "[h]:mm:ss", "26:03:00"),
    ]
    book = book_of(["value"], *([value] for value, _, _ in cells))
    for number, (_, code, _) in enumerate(cells, 2):
        book.active.cell(number, 1).number_format = code
    assert table("a.xlsx", saved(book))[1] == [(text,) for _, _, text in cells]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "no rows"),
        ("a.csv", b"input,equals\n", "no rows below the header"),
        ("a.csv", b"input,equals\na,b\nHello, world,b\n", "row 3: This has more cells"),
        ("a.csv", b'input,equals\na,b\n"open,b\nc,d\n', "row 3: A double quote"),
        ("a.csv", b"input,Input\na,b\n", "Two columns"),
        ("a.csv", "input\ncafé".encode("cp1252"), "CSV UTF-8"),
        ("a.jsonl", b'{"input": "a"}\n[1]', "a.jsonl:2: Each line"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as"),
        ("a.xlsx", b"PK\x03\x04cut", "damaged"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(name, content, cause):
    with pytest.raises(Refusal, match=cause):
        read_sheet(name, content)


def test_a_formula_without_a_value_is_not_an_empty_cell():
    with pytest.raises(Refusal, match="formula in B2 has no saved value"):
        read_sheet("a.xlsx", saved(book_of(["input", "equals"], ["2+2", "=2+2"])))


def test_a_workbook_that_is_too_large_is_refused_before_it_is_unpacked():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.getinfo("xl/sharedStrings.xml").file_size = 2**30
    with pytest.raises(LimitExceeded, match="workbook_bytes"):
        read_sheet("a.xlsx", file.getvalue())
