"""A cell's row in the report: its drift, and the reasons for it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal, NotRequired

from msgspec import Meta
from typing_extensions import TypedDict

from runs.iterations.audit.types import Finding
from runs.iterations.manifests.manifest import Scenario, Variant
from runs.iterations.manifests.names import cell_id

if TYPE_CHECKING:
    from runs.iterations.audit.driver import Driven
    from runs.iterations.manifests.fixtures import Fixture

UNJUDGED_DRIFT = 10_000
"""Of a skipped or broken cell, so that no reader of the JSON takes it for a good one."""
FAILURE_DRIFT, ERROR_DRIFT, WARNING_DRIFT, REASON_DRIFT = 1000, 100, 10, 25

# The bounds hold a report from elsewhere to what a database can store and add up.
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Milliseconds = Annotated[int, Meta(ge=0, le=2**46)]
Dollars = Annotated[float, Meta(ge=0, le=1e12)]

SampleOutcome = Literal["passed", "failed", "skipped", "broken"]


class Check(TypedDict):
    """How an answer fared against one expectation."""

    kind: str
    expected: str
    passed: bool
    reason: str
    """What was wrong, or what the judge said."""


class Sample(TypedDict):
    """One playing of a live cell."""

    repeat: Count
    """From 1."""
    outcome: SampleOutcome
    reasons: list[str]
    """Why it failed, was skipped or broke."""
    drift_score: Count
    findings: list[Finding]
    checked: bool
    """False for a case with no expectation, which any answer passes."""
    expectations: list[Check]
    answer: str
    answer_cut: bool
    expected_verdict: str | None
    verdict: str | None
    reused: bool
    cost_usd: Dollars
    """Of the variant's work, whenever it was paid for. The judge's is not in it."""
    cost_known: bool
    spent_usd: Dollars
    """What this Iteration paid, the judge included."""
    spent_known: bool
    latency_ms: Milliseconds
    tool_calls: Count
    model_calls: Count
    event_count: Count


Row = TypedDict(
    "Row",
    {
        "id": str,
        "scenario_id": str,
        "variant_id": str,
        "backend": str,
        "backend_source": str | None,
        "model_route": str | None,
        "timeout_tier": str | None,
        "package_revision": str | None,
        "prompt_asset_revision": str | None,
        "pass": bool,
        "skipped": bool,
        "skip_reason": str | None,
        "drift_score": Count,
        "degradation_reasons": list[str],
        "transcript_path": str | None,
        "receipt_path": str | None,
        "summary_path": str | None,
        "oracle_error_findings": Count,
        "oracle_warn_findings": Count,
        "cost_usd": Dollars,
        "latency_ms": Milliseconds,
        "tool_calls": Count,
        "model_calls": Count,
        "event_count": Count,
        "cost_known": bool,  # If not, some usage had no price, and `cost_usd` is a lower bound.
        "error": str | None,
        "findings": list[Finding],
        # Only a live cell that was taken up has these.
        "input": NotRequired[str],
        "samples": NotRequired[list[Sample]],
    },
)


def is_judged(row: Row) -> bool:
    return not row["skipped"] and row["error"] is None


def blank_row(scenario: Scenario, variant: Variant) -> Row:
    """Of a cell that has not been judged."""
    return {
        "id": cell_id(scenario.id, variant.id),
        "scenario_id": scenario.id,
        "variant_id": variant.id,
        "backend": "",
        "backend_source": None,
        "model_route": variant.model_route,
        "timeout_tier": variant.timeout_tier,
        "package_revision": variant.package_revision,
        "prompt_asset_revision": variant.prompt_asset_revision,
        "pass": False,
        "skipped": False,
        "skip_reason": None,
        "drift_score": UNJUDGED_DRIFT,
        "degradation_reasons": [],
        "transcript_path": None,
        "receipt_path": None,
        "summary_path": None,
        "oracle_error_findings": 0,
        "oracle_warn_findings": 0,
        "cost_usd": 0.0,
        "latency_ms": 0,
        "tool_calls": 0,
        "model_calls": 0,
        "event_count": 0,
        "cost_known": True,
        "error": None,
        "findings": [],
    }


def skipped_row(scenario: Scenario, variant: Variant, reason: str) -> Row:
    return blank_row(scenario, variant) | {"skipped": True, "skip_reason": reason}


def broken_row(scenario: Scenario, variant: Variant, fixture: "Fixture", error: str) -> Row:
    return _started_row(scenario, variant, fixture) | {"error": error}


def judged_row(scenario: Scenario, variant: Variant, fixture: "Fixture", driven: "Driven") -> Row:
    reasons = list(degradations(variant, driven))
    folder = cell_folder(scenario, variant)
    return _started_row(scenario, variant, fixture) | {
        "pass": not reasons,
        "drift_score": drift_of(driven, reasons),
        "degradation_reasons": reasons,
        "transcript_path": f"{folder}/event_log.jsonl",
        "receipt_path": f"{folder}/receipt.json",
        "summary_path": f"{folder}/summary.json",
        "oracle_error_findings": driven.errors,
        "oracle_warn_findings": driven.warnings,
        "cost_usd": driven.cost_usd,
        "cost_known": driven.cost_known,
        "latency_ms": driven.latency_ms,
        "tool_calls": driven.tool_calls,
        "model_calls": driven.model_calls,
        "event_count": driven.event_count,
        "findings": list(driven.findings),
    }


def drift_of(driven: "Driven", reasons: list[str]) -> int:
    return (
        (0 if driven.passed else FAILURE_DRIFT)
        + driven.errors * ERROR_DRIFT
        + driven.warnings * WARNING_DRIFT
        + len(reasons) * REASON_DRIFT
    )


def cell_folder(scenario: Scenario, variant: Variant) -> str:
    return f"runs/{scenario.folder}/{variant.folder}"


def _started_row(scenario: Scenario, variant: Variant, fixture: "Fixture") -> Row:
    return blank_row(scenario, variant) | {
        "backend": fixture.backend,
        "backend_source": fixture.source,
        "model_route": variant.id if variant.model_route is None else variant.model_route,
    }


def degradations(variant: Variant, driven: "Driven") -> Iterator[str]:
    if not driven.passed:
        yield (
            f"oracle reported {driven.errors} error finding(s) "
            f"and {driven.warnings} warning finding(s)"
        )
    if (most := variant.max_tool_calls) is not None and driven.tool_calls > most:
        yield f"tool calls {driven.tool_calls} exceeded variant budget {most}"
    if (most := variant.max_model_calls) is not None and driven.model_calls > most:
        yield f"model calls {driven.model_calls} exceeded variant budget {most}"
    if (usd := variant.max_cost_usd) is not None and driven.cost_usd > usd:
        yield f"cost ${driven.cost_usd:.6f} exceeded variant budget ${usd:.6f}"
    elif usd is not None and not driven.cost_known:
        yield f"cost cannot be held to variant budget ${usd:.6f}, as some usage has no price"
    most = variant.timeout_ms if variant.max_latency_ms is None else variant.max_latency_ms
    if most is not None and driven.latency_ms > most:
        yield f"latency {driven.latency_ms}ms exceeded variant timeout {most}ms"
