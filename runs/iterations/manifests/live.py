"""The keys that only a live manifest has."""

import json
import re
import shlex
from collections.abc import Collection, Iterator
from typing import Any

from runs.artifacts.problems import quote, suggest
from runs.artifacts.tables import a_variable, any_text, one_line, one_of
from runs.errors import Refusal
from runs.iterations.audit.documents import read_text
from runs.iterations.cases.case import EXPECTATIONS, INPUT, WITH_SLOTS, Case, Expectation
from runs.iterations.cases.datasets import ROLES, Dataset, Entry, read_dataset
from runs.iterations.cases.expectations import read_expectation
from runs.iterations.cases.slots import slot_name, slots_in
from runs.iterations.manifests.finder import Finder
from runs.iterations.manifests.keys import Keys
from runs.iterations.manifests.manifest import (
    CONCURRENCY,
    MAX_CELLS,
    Judge,
    Program,
    Review,
    split_route,
)

MAX_CONCURRENCY = 256
MAX_REPEATS = 1000
MAX_DATASETS = 100
VARIANT_KEYS = "system", "prompt", "reasoning", "command", "files", "secrets"
_LIKE_A_PATH = re.compile(r"file://\S+|[\w./\\-]+\.(txt|md|prompt|tmpl|j2|jinja2?)")
_LIKE_A_FILE = re.compile(r"[^\n\0{}]{0,200}[./][^\n\0{}]{1,200}")
_FOR_A_SHELL = re.compile(r"[|&;<>$`*\n]|^\s*\w+=")
_DIGEST = re.compile(r"[0-9a-f]{64}")


def read_settings(table: Keys) -> dict[str, Any]:
    return {
        "concurrency": table.count("concurrency", MAX_CONCURRENCY) or CONCURRENCY,
        "repeats": table.count("repeats", MAX_REPEATS) or 1,
        "min_pass_rate": table.amount("min_pass_rate", 1, " For 90%, write 0.9."),
        "judge": _judge(table),
    }


def read_case(table: Keys) -> Case:
    columns, given = {}, table.part("columns")
    for header, value in given.data.items():
        if (name := slot_name(header)) in columns or name in ("", INPUT):
            given.fault("Give this column a name of its own.", header)
        columns[name] = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    case = Case(table.text("input"), columns)
    if table.has("input") and case.input is None:
        case = case._replace(input="")  # It has its fault already.
    expect = []
    for item, expectation in _expectations(table, case.values):
        with item.blaming(expectation.kind):
            expect.append(read_expectation(*expectation.filled(case.values)))
    return case._replace(expect=tuple(expect))


def read_review(table: Keys) -> Review:
    for key in Review._fields:
        if not table.has(key):
            table.fault("This key is required.", key)
    return Review(
        table.text("eval", _an_eval) or "",
        table.text("snapshot", _a_digest) or "",
        table.text(table.spelling("expected_verdict"), one_of("GREEN", "RED")) or "",
    )


def read_variant(table: Keys, finder: Finder) -> dict[str, Any]:
    if not table.has("command"):
        table.refuse(("files", "secrets"), "This is for a variant with a command.")
        if not table.has("model_route"):
            table.fault('A live variant needs model_route = "PROVIDER/MODEL", or a command.')
        elif (route := table.data[table.spelling("model_route")]) and isinstance(route, str):
            table.text(table.spelling("model_route"), _a_route)
        else:
            table.fault('Write it as "PROVIDER/MODEL".', table.spelling("model_route"))
    return {
        "system": _prompt(table, "system", finder),
        "prompt": _prompt(table, "prompt", finder),
        "reasoning": table.text("reasoning", one_line),
        "command": _program(table, finder) if table.has("command") else None,
    }


def read_rows(table: Keys, finder: Finder, slots: Collection[str]) -> list[Entry]:
    """Of one of `datasets`. `slots` are those of the variants."""
    table.allow_keys(*Dataset._fields, "backend")
    columns = table.part("columns")
    columns.allow_keys(*ROLES)
    mapped = {role: columns.text(columns.spelling(role), any_text) for role in ROLES}
    written = list(_expectations(table))
    dataset = Dataset(
        table.name("path") or "",
        table.name("sheet"),
        table.count(table.spelling("header_row"), 2**20),
        table.count("limit", MAX_CELLS),
        {role: header for role, header in mapped.items() if header is not None},
        tuple(expectation for _, expectation in written),
    )
    if not dataset.path:
        table.fault("Give the path of a CSV, JSON Lines or .xlsx file.", "path")
        return []
    entries: list[Entry] = []
    with table.blaming("path"):
        entries = read_dataset(dataset, finder.read(dataset.path), slots)
    for item, expectation in written if entries else ():
        _has_its_slots(item, expectation, entries[0].case.values)
    return entries


def unfilled(slot: str, names: Collection[str], where: str = "") -> str:
    hint = suggest(slot, names)
    if not hint and names:
        hint = f" The columns are {', '.join(list(names)[:20])}."
    return f"No column{where} fills {{{slot}}}.{hint} To send the braces, write \\{{{slot}}}."


def _expectations(
    table: Keys, names: Collection[str] | None = None
) -> Iterator[tuple[Keys, Expectation]]:
    for item in table.parts("expect"):
        item.allow_keys(*EXPECTATIONS)
        if all(value is None for value in item.data.values()):
            item.fault(f"Give one of {', '.join(EXPECTATIONS)}.")
        for key, value in item.data.items():
            if value is not None and (kind := key.replace("-", "_")) in EXPECTATIONS:
                with item.blaming(key):
                    expectation = read_expectation(kind, value)
                    if names is None or _has_its_slots(item, expectation, names):
                        yield item, expectation


def _has_its_slots(item: Keys, expectation: Expectation, names: Collection[str]) -> bool:
    kind, text = expectation
    lacking = [slot for slot in slots_in(text) if slot not in names] if kind in WITH_SLOTS else []
    for slot in lacking[:10]:
        item.fault(unfilled(slot, names), item.spelling(kind))
    return not lacking


def _prompt(table: Keys, key: str, finder: Finder) -> str | None:
    if not isinstance(table.data.get(key), dict):
        text = table.text(key, _not_blank)
        if not (text and _is_a_path(text, finder)):
            return text
        with table.blaming(key):
            return _text_in(text.removeprefix("file://"), finder)
        return None
    source = table.part(key)
    source.allow_keys("file")
    with source.blaming("file"):
        if not (written := source.name("file")):
            raise Refusal("Give the path of the file that holds the text.")
        return _text_in(written, finder)
    return None


def _is_a_path(text: str, finder: Finder) -> bool:
    """One that looks like a path must be found, or a misspelt one would be sent as the prompt."""
    if _LIKE_A_PATH.fullmatch(text):
        return True
    return bool(_LIKE_A_FILE.fullmatch(text)) and finder.is_file(finder.resolve(text))


def _text_in(written: str, finder: Finder) -> str:
    # A checkout with CRLF must reuse the answers of one without.
    text = read_text(written, finder.read(written)).replace("\r\n", "\n").removesuffix("\n")
    if not text.strip():
        raise Refusal(f"{quote(written)} is empty.")
    return text


def _program(table: Keys, finder: Finder) -> Program:
    secrets = tuple(sorted(table.distinct("secrets", a_variable)))
    is_line = isinstance(written := table.data["command"], str)
    argv = _words(table.text("command") or "") if is_line else table.texts("command")
    if not argv and (is_line or written == []):
        example = 'List the program and its arguments, as in ["python3", "agent.py"].'
        table.fault(f"{example} No shell runs it.", "command")
        return Program(())
    program = Program(argv, table.distinct("files", one_line), secrets)
    with table.blaming("command"):
        return finder.located(program)
    return program


def _words(line: str) -> tuple[str, ...]:
    """None if only a shell could make sense of it."""
    try:
        return () if _FOR_A_SHELL.search(line) else tuple(shlex.split(line))
    except ValueError:
        return ()


def _judge(table: Keys) -> Judge | None:
    if not isinstance(table.data.get("judge"), dict):
        return Judge(route) if (route := table.text("judge", _a_route)) else None
    judge = table.part("judge")
    judge.allow_keys(*Judge._fields)
    judge.require(judge.spelling("model_route"))
    route = judge.text(judge.spelling("model_route"), _a_route)
    return Judge(route, judge.text("reasoning", one_line)) if route else None


def _a_route(text: str) -> str | None:
    if all(part and part == part.strip() for part in split_route(text)):
        return one_line(text)
    return f'Write it as "PROVIDER/MODEL", not as {quote(text)}.'


def _not_blank(text: str) -> str | None:
    return None if text.strip() else "This cannot be blank."


def _an_eval(text: str) -> str | None:
    return one_line(text) if "/" in text.strip("/") else 'Write it as "ARTIFACT/EVAL".'


def _a_digest(text: str) -> str | None:
    return None if _DIGEST.fullmatch(text) else "Give a Snapshot's whole digest, of 64 characters."
