"""Whether an answer is what a case expects. A rubric needs a model, and has a module of its own.

The CLI reads every manifest, so patterns and schemas are imported only for those that have some.
"""

import json
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from typing_extensions import TypedDict

from runs.agents import strict_json
from runs.artifacts.documents import dotted
from runs.artifacts.problems import quote
from runs.errors import Refusal
from runs.iterations.audit.documents import why_invalid
from runs.iterations.audit.types import Finding
from runs.iterations.cases.case import (
    CONTAINS,
    EQUALS,
    JSON_SCHEMA,
    NOT_CONTAINS,
    REGEX,
    Expectation,
)

_LONGEST_SHOWN = 300


class Checked(TypedDict):
    kind: str
    expected: str
    """The start of what the expectation says."""
    passed: bool
    reason: str
    """Why it failed. A judge also says why it passed."""


def read_expectation(kind: str, value: object) -> Expectation:
    """Refuses one that could not be checked, or could not fail."""
    if kind == JSON_SCHEMA:
        return Expectation(kind, _schema(value))
    if not isinstance(value, str):
        raise Refusal("Expected a string. Put the value in quotes, and give each its own table.")
    if not value.strip():
        raise Refusal("This cannot be blank.")
    if kind == REGEX:
        _pattern(value)
    return Expectation(kind, value)


def check(expectation: Expectation, answer: str) -> Checked:
    reason = _why_not(expectation, answer)
    return checked(expectation, not reason, reason)


def checked(expectation: Expectation, passed: bool, reason: str) -> Checked:
    kind, value = expectation
    text = json.dumps(value, ensure_ascii=False) if kind == JSON_SCHEMA else value
    expected = text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…"
    return {"kind": kind, "expected": expected, "passed": passed, "reason": reason}


def findings_of(results: Iterable[Checked]) -> list[Finding]:
    """An error for each that failed. A diff tells two of them apart by their step."""
    return [
        {
            "category": "failed_expectation",
            "severity": "error",
            "message": each["reason"],
            "state_step": f"{each['kind']} {quote(each['expected'])}",
        }
        for each in results
        if not each["passed"]
    ]


def _why_not(expectation: Expectation, answer: str) -> str:
    kind, value = expectation
    if kind == JSON_SCHEMA:
        return _why_unfit(value, answer.strip())
    answer = _plain(answer)
    if kind == CONTAINS:
        return "" if _plain(value) in answer else f"The answer does not contain {quote(value)}."
    if kind == NOT_CONTAINS:
        return f"The answer contains {quote(value)}." if _plain(value) in answer else ""
    answer = answer.strip()
    if kind == EQUALS:
        is_equal = _plain(value).strip() == answer
        return "" if is_equal else f"The answer is {quote(answer)}, not {quote(value)}."
    if kind == REGEX:
        found = _pattern(value).search(answer.encode(errors="replace"))
        return "" if found else f"The answer does not match {quote(value)}."
    raise ValueError(f"Only a model can check a {kind}.")


def _why_unfit(schema: dict[str, Any], answer: str) -> str:
    from runs.artifacts.schemas import value_errors

    if answer.startswith("```"):
        return "The answer is in a code fence, so it is not JSON."
    try:
        value = strict_json.loads(answer)
    except ValueError as error:
        return f"The answer does not fit the schema. {why_invalid(error)}"
    violation = next(value_errors(schema, value), None)
    return f"The answer does not fit the schema: {violation}" if violation else ""


def _plain(text: str) -> str:
    """An accent, a space and the end of a line each have spellings that look the same."""
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n")
    return text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{NARROW NO-BREAK SPACE}", " ")


def _schema(value: object) -> dict[str, Any]:
    from runs.artifacts.schemas import schema_faults

    try:
        schema = strict_json.loads(value) if isinstance(value, str) else value
    except ValueError as error:
        raise Refusal(why_invalid(error)) from None
    if not isinstance(schema, dict):
        raise Refusal('Expected a JSON Schema, such as {"type": "object"}.')
    if faults := schema_faults(schema):
        raise Refusal(": ".join(filter(None, [dotted(faults[0].key), faults[0].message])))
    return schema


@lru_cache(maxsize=64)
def _pattern(source: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(_plain(source).encode(), options)
    except re2.error as error:
        raise Refusal(
            f"This is not a pattern in RE2 syntax, which has no lookaround or backreferences: "
            f"{quote(error.args[0].decode(errors='replace'))}."
        ) from None
