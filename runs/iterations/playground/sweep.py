"""The scripted sweep: a captain who reads each open pull request, rates it and changes nothing."""

from typing import Any

from runs.iterations.audit.events import Event
from runs.iterations.audit.verification import FAILED_CONCLUSIONS
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.records import PullRequest

SESSION = "merge-captain-playground"
_CALL_MS = 40
RISKY_STATES = ("behind", "dirty", "blocked")


def sweep(forge: Forge) -> list[Event]:
    state = forge.state
    pull_requests = state.open_pull_requests()
    script = _Script(state.now_ms)
    script.add(0, "iteration_start", iteration=1)
    counts = f"Repos: {len(state.repos)}. Open pull requests: {len(pull_requests)}."
    script.add(10, "agent_thought_chunk", content=f"Sweeping {forge.name}. {counts}")
    for each in pull_requests:
        scope = {"repo": f"{state.owner}/{each.repo}", "pr_number": each.number}
        script.call("gh_pull_request_get", scope, scope | overview_of(each))
        script.plan(20, "intake", **scope, head_branch=each.head_branch)
        script.call("gh_pr_checks_list", scope, checks_of(each))
        script.plan(10, "decide_risk", **scope, review_risk="high" if _is_risky(each) else "low")
    tally = f"Inspected: {len(pull_requests)}. High risk: {sum(map(_is_risky, pull_requests))}."
    script.add(50, "agent_thought_chunk", content=tally)
    script.add(0, "iteration_end", iteration=1, iteration_info={"reason": "sweep_complete"})
    return script.events


def overview_of(pull_request: PullRequest) -> dict[str, Any]:
    shown = ("title", "state", "head_branch", "base_branch", "mergeable", "mergeable_state")
    return {name: getattr(pull_request, name) for name in shown} | {
        "failing_checks": failing_checks(pull_request),
        "stale_threads": [],
        "merge_conflicts": pull_request.mergeable_state == "dirty",
        "merge_queue_status": pull_request.merge_queue_status,
    }


def checks_of(pull_request: PullRequest) -> dict[str, Any]:
    runs = [
        {"name": check.name, "status": check.status, "conclusion": check.conclusion}
        for check in pull_request.checks
    ]
    return {"check_runs": runs}


def failing_checks(pull_request: PullRequest) -> list[str]:
    return [
        check.name
        for check in pull_request.checks
        if (check.conclusion or "").lower() in FAILED_CONCLUSIONS
    ]


def _is_risky(pull_request: PullRequest) -> bool:
    return pull_request.mergeable_state in RISKY_STATES or bool(failing_checks(pull_request))


class _Script:
    def __init__(self, start_ms: int) -> None:
        self.events: list[Event] = []
        self._now_ms = start_ms
        self._calls = 0

    def add(self, after_ms: int, kind: str, **fields: object) -> None:
        self._now_ms += after_ms
        envelope = {"index": len(self.events), "emitted_at_ms": self._now_ms, "frame_depth": 0}
        self.events.append({**envelope, "type": kind, "session_id": SESSION, **fields})

    def call(self, tool: str, given: object, result: object) -> None:
        self._calls += 1
        naming = {"tool_call_id": f"call_{self._calls}", "tool_name": tool}
        self.add(20, "tool_call", **naming, status="pending", raw_input=given)
        self.add(
            _CALL_MS,
            "tool_call_update",
            **naming,
            status="completed",
            mutation_status="not_applied",
            raw_output=result,
            duration_ms=_CALL_MS,
            execution_duration_ms=_CALL_MS,
        )

    def plan(self, after_ms: int, step: str, **fields: object) -> None:
        decision = {"step": step, **fields, "approval_required": False}
        self.add(after_ms, "orchestration_decision", decision=decision)
