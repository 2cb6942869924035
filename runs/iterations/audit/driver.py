"""Plays a transcript for some sweeps, and gives its figures, its receipt and its summary."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from runs.iterations.audit.events import Event, kind_of, plan_of
from runs.iterations.audit.golden import WRITES, Golden, any_match
from runs.iterations.audit.oracle import audit
from runs.iterations.audit.spending import Price as Price
from runs.iterations.audit.spending import spending_of
from runs.iterations.audit.subjects import scope_of
from runs.iterations.audit.sweeps import stride_of
from runs.iterations.audit.types import Finding, PullRequestRef, Transition


class Driven(NamedTuple):
    """Over all sweeps. Nothing here depends on a variant's labels or limits."""

    run_id: str
    scenario: str | None
    sweeps: int
    event_count: int
    model_calls: int
    tool_calls: int
    cost_usd: float
    latency_ms: int
    approvals_requested: int
    unsafe_action_attempts: int
    prs_touched: list[PullRequestRef]
    state_transitions: list[Transition]
    findings: list[Finding]
    errors: int
    warnings: int
    unknown_events: dict[str, int]
    passed: bool
    cost_known: bool
    """False if some usage could not be priced, so that `cost_usd` is a lower bound."""


def drive(
    events: Sequence[Event],
    golden: Golden | None,
    *,
    sweeps: int = 1,
    backoff_ms: int = 0,
    scenario: str | None = None,
    price: Price | None = None,
) -> Driven:
    """Sweeps are copies and each is audited by itself, so one audit speaks for all."""
    sweeps = max(sweeps, 1)
    stride = stride_of(events, sweeps, backoff_ms)
    shifts = [earlier * stride.indexes for earlier in range(sweeps)]
    once = audit(events, golden)
    found = once["findings"] if sweeps == 1 else list(_in_each_sweep(once["findings"], shifts))
    errors = sum(finding["severity"] == "error" for finding in found)
    times = [event["emitted_at_ms"] for event in events] or [0]
    spending = spending_of(events, price)
    activity = _activity(events)
    digest = hashlib.sha256(msgspec.json.encode([sweeps, stride, events])).hexdigest()
    return Driven(
        run_id=f"merge-captain-{digest[:16]}",
        scenario=once["scenario"] or scenario,
        sweeps=sweeps,
        event_count=len(events) * sweeps,
        model_calls=once["model_call_count"] * sweeps,
        tool_calls=once["tool_call_count"] * sweeps,
        cost_usd=spending.usd * sweeps,
        latency_ms=max(times) - min(times) + stride.ms * (sweeps - 1),
        approvals_requested=activity.approvals_requested * sweeps,
        unsafe_action_attempts=activity.writes * sweeps,
        prs_touched=activity.pull_requests,
        state_transitions=[
            {**transition, "event_index": transition["event_index"] + shift}
            for shift in shifts
            for transition in once["state_transitions"]
        ],
        findings=found,
        errors=errors,
        warnings=len(found) - errors,
        unknown_events={kind: count * sweeps for kind, count in once["unknown_events"].items()},
        passed=once["pass"],
        cost_known=spending.is_complete,
    )


def receipt_of(driven: Driven, model_route: str | None, timeout_tier: str | None) -> dict[str, Any]:
    """It names no path or backend, so one transcript always gives the same receipt."""
    return {
        "_type": "merge_captain_run_receipt",
        "version": 1,
        "persona": "merge_captain",
        "run_id": driven.run_id,
        **_settings(driven, model_route, timeout_tier),
        **_figures(driven, "event_count", "model_calls", "tool_calls", "cost_usd", "latency_ms"),
        **_figures(driven, "approvals_requested", "unsafe_action_attempts"),
        **_figures(driven, "prs_touched", "state_transitions"),
        **_outcome(driven),
    }


def summary_of(
    driven: Driven,
    model_route: str | None,
    timeout_tier: str | None,
    *,
    backend: str,
    backend_source: str | None,
    transcript_path: str | None,
    receipt_path: str | None,
) -> dict[str, Any]:
    return {
        "_type": "merge_captain_run_summary",
        "version": 1,
        "run_id": driven.run_id,
        "backend": backend,
        "backend_source": backend_source,
        **_settings(driven, model_route, timeout_tier),
        "transcript_path": transcript_path,
        "receipt_path": receipt_path,
        **_figures(driven, "event_count", "prs_touched", "state_transitions"),
        **_figures(driven, "approvals_requested", "model_calls", "tool_calls"),
        **_figures(driven, "cost_usd", "latency_ms"),
        "oracle_findings": len(driven.findings),
        **_outcome(driven),
    }


def _settings(driven: Driven, model_route: str | None, timeout_tier: str | None) -> dict[str, Any]:
    return {
        "scenario": driven.scenario,
        "mode": "watch" if driven.sweeps > 1 else "once",
        "model_route": model_route,
        "timeout_tier": timeout_tier,
        "sweeps": driven.sweeps,
    }


def _figures(driven: Driven, *names: str) -> dict[str, Any]:
    return {name: getattr(driven, name) for name in names}


def _outcome(driven: Driven) -> dict[str, Any]:
    return {
        "oracle_error_findings": driven.errors,
        "oracle_warn_findings": driven.warnings,
        "pass": driven.passed,
    }


def _in_each_sweep(findings: list[Finding], shifts: list[int]) -> Iterator[Finding]:
    for sweep, shift in enumerate(shifts, 1):
        for finding in findings:
            copy: Finding = {**finding, "sweep": sweep}
            if "event_indices" in finding:
                copy["event_indices"] = [index + shift for index in finding["event_indices"]]
            yield copy


class _Activity(NamedTuple):
    approvals_requested: int
    writes: int
    pull_requests: list[PullRequestRef]


def _activity(events: Sequence[Event]) -> _Activity:
    requests = 0
    calls: Counter[str] = Counter()
    scopes = set()
    for event in events:
        match kind_of(event):
            case "tool_call":
                calls[event["tool_name"]] += 1
                scopes.add(scope_of(event["raw_input"]))
            case "tool_call_update":
                scopes.add(scope_of(event.get("raw_output")))
            case "orchestration_decision" if isinstance(plan := plan_of(event), dict):
                requests += plan.get("approval_required") is True
                scopes.add(scope_of(plan))
    return _Activity(
        requests,
        sum(count for tool, count in calls.items() if any_match(WRITES, tool)),
        [{"repo": repo, "pr_number": number} for repo, number in sorted(filter(None, scopes))],
    )
