"""The survivors as SARIF 2.1.0, which code hosts and editors show at their lines."""

from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote

from runs.convergence.rules.findings import Severity
from runs.convergence.rules.results import Outcome

Json = dict[str, Any]

SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {
    Severity.INFO: "note",
    Severity.LOW: "note",
    Severity.MEDIUM: "warning",
    Severity.HIGH: "error",
    Severity.CRITICAL: "error",
}


def sarif_of(result: Mapping[str, Any], paths: Mapping[str, str | None]) -> Json:
    """Of `Result.as_json()`. `paths` has the path of each item that is a file, by the item's id."""
    survivors = result["surviving_findings"]
    files = set(filter(None, paths.values()))
    invocation = _invocation(result)
    run = {
        "tool": {
            "driver": {
                "name": "artifactize",
                "rules": [{"id": kind} for kind in sorted({each["kind"] for each in survivors})],
            }
        },
        "invocations": [invocation],
        "results": [_result(each, paths.get(each["item"]), files) for each in survivors],
        "properties": {"outcome": result["outcome"]},
    }
    if not survivors and not invocation["executionSuccessful"]:
        # An empty list would say that it looked and found nothing, and close every open alert.
        del run["results"]
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _invocation(result: Mapping[str, Any]) -> Json:
    if result["outcome"] and Outcome(result["outcome"]).judged:
        return {"executionSuccessful": True}
    why = f"Not judged: {result['outcome'] or 'running'}. {result.get('reason', '')}"
    return {
        "executionSuccessful": False,
        "toolExecutionNotifications": [{"level": "error", "message": _message(why)}],
    }


def _result(finding: Json, item_path: str | None, files: Collection[str]) -> Json:
    return {
        "ruleId": finding["kind"],
        "level": _LEVELS[Severity(finding["severity"])],
        "message": _message(f"{finding['title']}\n\n{finding['detail']}"),
        "locations": [_location(finding, item_path, files)],
        "partialFingerprints": {"findingId/v1": finding["id"]},
        "properties": {name: finding[name] for name in ("severity", "evidence")},
    }


def _location(finding: Json, item_path: str | None, files: Collection[str]) -> Json:
    """Only a file that was among the items is named, whatever path a model wrote."""
    written = finding["location"] or {}
    path, line = (
        (written["file"], written["line"]) if written.get("file") in files else (None, None)
    )
    if not (path := path or item_path):
        return {"logicalLocations": [{"name": f"item {finding['item']}"}]}
    place = {"artifactLocation": {"uri": quote(path.lstrip("/"))}}
    return {"physicalLocation": place | ({"region": {"startLine": line}} if line else {})}


def _message(text: str) -> Json:
    # In SARIF's plain text, {0} is a placeholder and [text](target) is a link.
    return {"text": text.strip().replace("{", "{{").replace("}", "}}").replace("](", "] (")}
