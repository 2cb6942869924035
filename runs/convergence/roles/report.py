"""The form in which a producer reports Findings."""

from collections.abc import Iterator
from typing import Any

from runs.agents.conversation import Json, Objections, Tool
from runs.artifacts.problems import quote
from runs.convergence.rules.findings import Finding, Location, Severity
from runs.convergence.rules.panel import ProducerAsk

_LAST_LINE = 2**31 - 1
_LONGEST = {"kind": 100, "title": 500}
_LONGEST_PATH = 4096
_MEMBERS: Json = {
    "kind": {"type": "string", "description": "A category in a word or two, such as security."},
    "severity": {"type": "string", "enum": [each.value for each in Severity]},
    "title": {"type": "string", "description": "The problem, in one short line."},
    "detail": {"type": "string", "description": "Why it is a problem, and what would fix it."},
    "location": {
        "type": "object",
        "properties": {"file": {"type": "string"}, "line": {"type": "integer"}},
        "required": ["file"],
    },
    "evidence": {
        "type": "array",
        "items": {"type": "string"},
        "description": "Exact quotations from the source, without line numbers.",
    },
    "data": {"type": "object", "description": "Only if the instruction asks for further values."},
    "refines": {"type": "string", "description": "The id of the Finding that this one replaces."},
}
_FINDING = {
    "type": "object",
    "properties": _MEMBERS,
    "required": ["kind", "severity", "title", "detail"],
}
REPORT_FINDINGS = Tool(
    "report_findings",
    "Report all your Findings in one call, or an empty list if there is none. This ends your work.",
    {
        "type": "object",
        "properties": {"findings": {"type": "array", "items": _FINDING}},
        "required": ["findings"],
    },
)


def read_finding(entry: Any, ask: ProducerAsk) -> Finding:
    """Raises Objections. Nothing is guessed: a severity that fell back would decide a verdict."""
    if not isinstance(entry, dict):
        raise Objections(["This must be an object."])
    # Models often write null for a member that they leave out.
    given = {name: value for name, value in entry.items() if value is not None}
    if causes := [*_causes(given), *_location_causes(given.get("location", {}))]:
        raise Objections(causes)
    return Finding(
        kind=given["kind"].strip(),
        severity=Severity(given["severity"].strip().lower()),
        title=given["title"].strip(),
        detail=given.get("detail", "").strip(),
        location=_location(given.get("location", {}), ask),
        evidence=tuple(dict.fromkeys(filter(str.strip, given.get("evidence", ())))),
        data=given.get("data"),
        # A wrong name replaces nothing, so both Findings stand.
        refines=ask.survivor.id
        if ask.survivor and given.get("refines") == ask.survivor.id
        else None,
    )


def _causes(given: Json) -> Iterator[str]:
    if unknown := given.keys() - _MEMBERS.keys():
        yield f"{quote(min(unknown))} is unknown. The members are {', '.join(_MEMBERS)}."
    for name, longest in _LONGEST.items():
        if not (isinstance(text := given.get(name), str) and 0 < len(text.strip()) <= longest):
            yield f'"{name}" must be a string of 1 to {longest} characters.'
    if str(given.get("severity")).strip().lower() not in tuple(Severity):
        yield f'"severity" must be one of {", ".join(Severity)}.'
    if not isinstance(given.get("detail", ""), str):
        yield '"detail" must be a string.'
    evidence = given.get("evidence", [])
    if not (isinstance(evidence, list) and all(isinstance(each, str) for each in evidence)):
        yield '"evidence" must be a list of strings.'


def _location_causes(location: Any) -> Iterator[str]:
    if not isinstance(location, dict) or location.keys() - {"file", "line"}:
        yield '"location" must be an object with "file" and "line", and nothing else.'
        return
    file, line = location.get("file") or "", location.get("line") or 0
    if not isinstance(file, str) or len(file) > _LONGEST_PATH:
        yield '"location.file" must be a path.'
    if type(line) is not int or not 0 <= line <= _LAST_LINE:
        yield '"location.line" must be one whole number, from 1.'


def _location(given: Json, ask: ProducerAsk) -> Location | None:
    file, line = given.get("file") or "", given.get("line") or None
    if file != ask.item.name:
        file = file.strip().removeprefix("./")
    return Location(file or ask.item.name, line) if file or line else None
