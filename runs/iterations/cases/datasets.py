"""The rows of a table as cases."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from difflib import get_close_matches
from hashlib import sha256
from typing import NamedTuple

from runs.artifacts.problems import quote, suggest
from runs.errors import Refusal
from runs.iterations.audit.documents import parse_json
from runs.iterations.cases.case import (
    EQUALS,
    EXPECTATIONS,
    INPUT,
    JSON_SCHEMA,
    WITH_SLOTS,
    Case,
    Expectation,
)
from runs.iterations.cases.expectations import read_expectation
from runs.iterations.cases.grid import Row, check_size
from runs.iterations.cases.sheets import Sheet, read_sheet
from runs.iterations.cases.slots import slot_name, slots_in

ID = "id"
ROLES = ID, INPUT, *EXPECTATIONS
LONGEST_ID = 1000
_NUMBERED = re.compile(rf"({'|'.join(EXPECTATIONS)})_?\d*")
_FORMULA_ERROR = re.compile(r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!|NAME\?)")
_MOST_PROBLEMS = 20


class Dataset(NamedTuple):
    path: str
    sheet: str | None = None
    header_row: int | None = None
    limit: int | None = None
    """Only the first rows are played. All are checked."""
    columns: Mapping[str, str] = {}
    """The header for each role that has another name. An empty one leaves the role unfilled."""
    expect: tuple[Expectation, ...] = ()
    """For every row. Their slots are not filled yet."""

    @property
    def slots(self) -> list[str]:
        return [slot for kind, text in self.expect if kind in WITH_SLOTS for slot in slots_in(text)]


class Entry(NamedTuple):
    id: str
    place: str
    """Its file and row."""
    case: Case


def read_dataset(dataset: Dataset, content: bytes, slots: Collection[str] = ()) -> list[Entry]:
    """`slots` are those of the prompts. One that no column fills is for the caller to refuse."""
    slots = {*slots, *dataset.slots}
    wanted = {*ROLES, *slots, *map(slot_name, dataset.columns.values())} - {""}
    sheet = read_sheet(dataset.path, content, dataset.sheet, dataset.header_row, wanted)
    reader = _Reader(dataset, sheet, slots)
    if problems := [f"{dataset.path}: {each}" for each in reader.header_problems()]:
        raise Refusal("\n".join(problems))
    entries, size = [], 0
    for row in sheet.rows:
        place = f"{dataset.path}, row {row.number}"
        try:
            name, case = reader.read(row)
        except Refusal as refusal:
            problems.append(f"{place}: {refusal.detail}")
            if len(problems) == _MOST_PROBLEMS:
                problems.append(f"{place}: The rows below this one were not checked.")
                break
        else:
            # Each row has its own copy of what the dataset expects of them all.
            check_size(dataset.path, size := size + case.size)
            entries.append(Entry(name, place, case))
    if problems:
        raise Refusal("\n".join(problems))
    return entries[: dataset.limit]


class _Reader:
    def __init__(self, dataset: Dataset, sheet: Sheet, slots: set[str]) -> None:
        self._dataset = dataset
        self._used = {*slots, *map(slot_name, dataset.columns.values())}
        self._is_json = sheet.header_row is None
        self._headers = {slot_name(header): header for header in sheet.headers}
        own = {name: role for name in self._headers if (role := _role_of(name))}
        mapped = [(role, slot_name(header)) for role, header in dataset.columns.items() if header]
        taken = {name for _, name in mapped}
        self._roles = mapped + [
            (role, name)
            for name, role in own.items()
            if role not in dataset.columns and name not in taken
        ]
        # What is expected reaches a prompt or a command only if a slot asks for it.
        kept_back = {name for _, name in self._roles} - slots | {INPUT}
        self._free = [name for name in self._headers if name not in kept_back]
        self._made_up: Counter[str] = Counter()

    def header_problems(self) -> Iterator[str]:
        listed = ", ".join(map(quote, list(self._headers.values())[:20]))
        for header in filter(None, self._dataset.columns.values()):
            if slot_name(header) not in self._headers:
                hint = suggest(header, self._headers.values()) or f" The columns are {listed}."
                yield f"There is no column {quote(header)}.{hint}"
        for name, header in self._headers.items():
            if name in self._used or _role_of(name):
                continue
            # Left as a free column, it would check nothing, and every row would pass.
            if meant := get_close_matches(name, EXPECTATIONS, n=1, cutoff=0.85):
                yield f"The column {quote(header)} would check nothing. Is it {quote(meant[0])}?"
            elif name == "expect" or header.startswith("__expected"):
                kinds = ", ".join(EXPECTATIONS)
                yield f"The column {quote(header)} would check nothing. Call it one of {kinds}."

    def read(self, row: Row) -> tuple[str, Case]:
        cells = dict(zip(self._headers, row.cells, strict=True))
        single = {role: cells[name] for role, name in self._roles if role in (ID, INPUT)}
        for name in (*(name for _, name in self._roles), *self._used):
            if _FORMULA_ERROR.fullmatch(cells.get(name, "")):
                raise Refusal(f"{quote(self._headers[name])} holds the error {cells[name]}.")
        if not single.get(INPUT, "absent").strip():
            raise Refusal("The input is empty. Fill it in, or delete the row.")
        if len(single.get(ID, "")) > LONGEST_ID:
            raise Refusal(f"An id may have {LONGEST_ID:,} characters at most.")
        case = Case(single.get(INPUT), {name: cells[name] for name in self._free})
        shared = (each.filled(case.values) for each in self._dataset.expect)
        expect = (*self._expectations(cells), *(each for each in shared if str(each.value).strip()))
        return single.get(ID) or self._id_of(case), case._replace(expect=expect)

    def _expectations(self, cells: Mapping[str, str]) -> Iterator[Expectation]:
        for role, name in self._roles:
            if role in EXPECTATIONS and cells[name].strip():
                try:
                    yield from [read_expectation(role, it) for it in self._items(role, cells[name])]
                except Refusal as refusal:
                    raise Refusal(f"{quote(self._headers[name])}: {refusal.detail}") from None

    def _items(self, role: str, text: str) -> list[object]:
        """In JSON Lines, an array gives several."""
        if self._is_json and role not in (EQUALS, JSON_SCHEMA) and text.startswith("["):
            with suppress(ValueError):
                return list(parse_json(text))
        return [text]

    def _id_of(self, case: Case) -> str:
        """Not its position, or a diff would pair the wrong rows once one was inserted."""
        asked = [text for name, text in case.values.items() if name == INPUT or name in self._used]
        text = case.input or "\n".join(asked)
        words = "-".join(re.findall(r"\w+", text[:200].casefold()))[:32].strip("-")
        name = f"{words or 'row'}-{sha256(text.encode()).hexdigest()[:6]}"
        self._made_up[name] += 1
        return name if self._made_up[name] == 1 else f"{name}-{self._made_up[name]}"


def _role_of(name: str) -> str | None:
    numbered = _NUMBERED.fullmatch(name)
    return numbered[1] if numbered else name if name in ROLES else None
