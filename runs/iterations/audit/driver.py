from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from runs.iterations.audit.events import Event
from runs.iterations.audit.golden import Golden
from runs.iterations.audit.types import Finding, PullRequestRef, Transition

Price = Callable[[str | None, str, Mapping[str, int]], float | None]


class Driven(NamedTuple):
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


def drive(
    events: Sequence[Event],
    golden: Golden | None,
    *,
    sweeps: int = 1,
    backoff_ms: int = 0,
    scenario: str | None = None,
    price: Price | None = None,
) -> Driven:
    raise NotImplementedError


def receipt_of(driven: Driven, model_route: str | None, timeout_tier: str | None) -> dict[str, Any]:
    raise NotImplementedError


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
    raise NotImplementedError
