"""The samples of a live cell, and the row that sums them up."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from runs.iterations.audit.types import Finding
from runs.iterations.manifests.manifest import Scenario, Variant
from runs.iterations.reports.scoring import (
    FAILURE_DRIFT,
    UNJUDGED_DRIFT,
    Check,
    Row,
    Sample,
    blank_row,
    degradations,
    drift_of,
)

if TYPE_CHECKING:
    from runs.iterations.audit.driver import Driven

MAX_TEXT = 4000
"""Characters of an answer or input that a row holds. The transcript has it whole."""
JUDGED = "passed", "failed"


def unjudged_sample(repeat: int, outcome: Literal["skipped", "broken"], reason: str) -> Sample:
    """The caller adds what it spent, and any answer."""
    return {
        "repeat": repeat,
        "outcome": outcome,
        "reasons": [reason],
        "drift_score": UNJUDGED_DRIFT,
        "findings": [],
        "checked": False,
        "expectations": [],
        "answer": "",
        "answer_cut": False,
        "expected_verdict": None,
        "verdict": None,
        "reused": False,
        "cost_usd": 0.0,
        "cost_known": True,
        "spent_usd": 0.0,
        "spent_known": True,
        "latency_ms": 0,
        "tool_calls": 0,
        "model_calls": 0,
        "event_count": 0,
    }


def judged_sample(
    repeat: int,
    variant: Variant,
    driven: "Driven",
    *,
    answer: str = "",
    checked: bool = True,
    expectations: Sequence[Check] = (),
    expected_verdict: str | None = None,
    verdict: str | None = None,
    stopped_by: str | None = None,
    reused: bool = False,
    spent_usd: float = 0.0,
    spent_known: bool = True,
) -> Sample:
    """`driven` has the failed expectations among its findings.

    `stopped_by` says which of its own limits ended it early.
    """
    reasons = list(degradations(variant, driven))
    if stopped_by:
        reasons.append(stopped_by)
    drift = drift_of(driven, reasons)
    if stopped_by and driven.passed:
        drift += FAILURE_DRIFT  # Or giving no answer would score better than a wrong one.
    return {
        "repeat": repeat,
        "outcome": "failed" if reasons else "passed",
        "reasons": reasons,
        "drift_score": drift,
        "findings": list(driven.findings),
        "checked": checked,
        "expectations": list(expectations),
        "answer": answer[:MAX_TEXT],
        "answer_cut": len(answer) > MAX_TEXT,
        "expected_verdict": expected_verdict,
        "verdict": verdict,
        "reused": reused,
        "cost_usd": driven.cost_usd,
        "cost_known": driven.cost_known,
        "spent_usd": spent_usd,
        "spent_known": spent_known,
        "latency_ms": driven.latency_ms,
        "tool_calls": driven.tool_calls,
        "model_calls": driven.model_calls,
        "event_count": driven.event_count,
    }


def live_row(
    scenario: Scenario, variant: Variant, samples: Sequence[Sample], input: str = ""
) -> Row:
    """A cell is judged once all its samples are, and passes if all do.

    Cost and counts of calls are totals. Drift and latency are means, and the findings are those
    of the worst sample.
    """
    row = blank_row(scenario, variant) | {
        "backend": "live",
        "cost_usd": sum(each["cost_usd"] for each in samples),
        "cost_known": all(each["cost_known"] for each in samples),
        "tool_calls": sum(each["tool_calls"] for each in samples),
        "model_calls": sum(each["model_calls"] for each in samples),
        "event_count": sum(each["event_count"] for each in samples),
        "input": input if len(input) <= MAX_TEXT else f"{input[: MAX_TEXT - 1]}…",
        "samples": list(samples),
    }
    if error := _why("broken", samples):
        return row | {"error": error}
    if reason := _why("skipped", samples):
        return row | {"skipped": True, "skip_reason": reason}
    worst = worst_of(samples)
    errors = sum(each["severity"] == "error" for each in worst["findings"])
    return row | {
        "pass": worst["outcome"] == "passed",
        # Rounded up, so that only a cell in which no sample drifted has none.
        "drift_score": -(-sum(each["drift_score"] for each in samples) // len(samples)),
        "degradation_reasons": worst["reasons"],
        "oracle_error_findings": errors,
        "oracle_warn_findings": len(worst["findings"]) - errors,
        "latency_ms": sum(each["latency_ms"] for each in samples) // len(samples),
        "findings": worst["findings"],
    }


def worst_of(samples: Iterable[Sample]) -> Sample:
    """The one to show where there is room for only one."""
    return max(samples, key=lambda each: (each["outcome"] == "failed", each["drift_score"]))


def faults_of(sample: Sample) -> list[str]:
    """Why it did not pass, in words that need no knowledge of the oracle."""
    errors = _errors(sample["findings"])
    return [*errors, *sample["reasons"][1:]] if errors else sample["reasons"]


def _errors(findings: Iterable[Finding]) -> list[str]:
    return [each["message"] for each in findings if each["severity"] == "error"]


def _why(outcome: str, samples: Sequence[Sample]) -> str | None:
    those = [each for each in samples if each["outcome"] == outcome]
    if not those:
        return None
    reason = "; ".join(those[0]["reasons"]) or outcome
    if len(those) == len(samples):
        return reason
    return f"{len(those)} of {len(samples)} samples: {reason}"
