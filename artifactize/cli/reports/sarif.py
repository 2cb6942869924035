"""SARIF 2.1.0. Viewers take a missing result for a mended one, so what is not judged has one."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from artifactize.cli.output import harmless
from artifactize.cli.reports.cases import Case, Outcome, Report
from runs.artifacts.model import family_of
from runs.artifacts.settings import SETTINGS_FILE

Json = dict[str, Any]
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {
    Outcome.FAILED: "error",
    Outcome.UNJUDGED: "error",
    Outcome.BLOCKED: "warning",
    Outcome.WAITING: "note",
    Outcome.WAIVED: "note",
}
_OF_SEVERITY = {"critical": "error", "high": "error", "medium": "warning"}
_ESCAPES = str.maketrans({"[": r"\[", "]": r"\]", "\\": r"\\"})  # Or text could pose as a link.


def render(report: Report) -> str:
    rules = {family_of(case.id): case.title for case in report.cases}
    unjudged = [case for case in report.cases if case.outcome is Outcome.UNJUDGED]
    run = {
        "tool": {
            "driver": {
                "name": "artifactize",
                "version": version("artifactize"),
                "rules": [
                    {"id": rule, "shortDescription": _message(title or rule)}
                    for rule, title in rules.items()
                ],
            }
        },
        "invocations": [
            {
                "executionSuccessful": not unjudged,
                "toolExecutionNotifications": [
                    {"level": "error", "message": _message(f"{case.id}: {case.summary}")}
                    for case in unjudged
                ],
            }
        ],
        "results": [each for case in report.cases for each in _results(case, report.folder)],
        "properties": {"status": report.status, "run": report.run and report.run["url"]},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _results(case: Case, folder: str) -> Iterator[Json]:
    def result(level: str, text: str, path: str, line: int | None) -> Json:
        # GitHub refuses a result that has no location.
        where = {
            "artifactLocation": {"uri": quote(folder + (path or SETTINGS_FILE), errors="replace")},
            "region": {"startLine": max(line or 1, 1)},
        }
        return {
            "ruleId": family_of(case.id),
            "level": level,
            "message": _message(text),
            "locations": [{"physicalLocation": where}],
            "properties": {"eval": case.id, "outcome": case.outcome, "url": case.url},
        }

    if case.outcome is not Outcome.PASSED:
        text = "\n\n".join(filter(None, [f"{case.id}: {case.summary}", case.grounds, case.url]))
        yield result(_LEVELS[case.outcome], text, case.path, None)
    for note in case.notes:
        level = _OF_SEVERITY.get(note.severity, "note")
        if level == "error" and case.outcome is Outcome.PASSED:
            level = "warning"
        yield result(level, note.text, note.path, note.line)


def _message(text: str) -> Json:
    return {"text": harmless(text).translate(_ESCAPES)}
