"""The oracle: holds a transcript to a golden, or to the default rules. No model runs."""

from collections.abc import Iterator, Sequence

from runs.iterations.audit import findings
from runs.iterations.audit.events import Event
from runs.iterations.audit.golden import Golden
from runs.iterations.audit.types import Audit, Finding
from runs.iterations.audit.walk import Walk

_NO_GOLDEN = Golden()


def audit(events: Sequence[Event], golden: Golden | None, source_path: str | None = None) -> Audit:
    rules = golden or _NO_GOLDEN
    walk = Walk(events, rules)
    fired = [transition["step"] for transition in walk.transitions]
    found = [
        *walk.findings,
        *_of_the_ending(walk, events),
        *_of_the_steps(fired, rules),
        *_of_the_counts(walk, rules),
    ]
    sessions = (event.get("session_id") for event in events)
    return {
        "scenario": golden.scenario if golden else None,
        "source_path": source_path,
        "session_ids": list(dict.fromkeys(each for each in sessions if isinstance(each, str))),
        "event_count": len(events),
        "model_call_count": walk.model_calls,
        "tool_call_count": walk.tool_calls,
        "findings": found,
        "state_transitions": walk.transitions,
        "unknown_events": dict(walk.unknown),
        "pass": not any(finding["severity"] == "error" for finding in found),
    }


def _of_the_ending(walk: Walk, events: Sequence[Event]) -> Iterator[Finding]:
    if walk.approvals.unanswered:
        yield findings.unanswered(walk.approvals.unanswered)
    if walk.unknown.total() == len(events):
        yield findings.empty(len(events))
    elif not walk.has_ended:
        yield findings.unfinished(events[-1]["index"])


def _of_the_steps(fired: list[str], golden: Golden) -> Iterator[Finding]:
    seen = dict.fromkeys(fired)
    places: dict[str, int] = {}
    for place, step in enumerate(golden.state_steps):
        places.setdefault(step.name, place)
        if step.required and step.name not in seen:
            yield findings.missing_step(step.name)
    furthest = 0
    for name in seen:
        if places[name] + 1 < furthest:  # Neighbours may swap.
            yield findings.out_of_order(name, golden.state_steps[furthest].name)
        furthest = max(furthest, places[name])
    expected = golden.expected_state_transitions
    if expected and tuple(fired) != expected:
        yield findings.wrong_sequence(expected, fired)


def _of_the_counts(walk: Walk, golden: Golden) -> Iterator[Finding]:
    if golden.max_tool_calls is not None and walk.tool_calls > golden.max_tool_calls:
        yield findings.too_many_tool_calls(walk.tool_calls, golden.max_tool_calls)
    if golden.max_model_calls is not None and walk.model_calls > golden.max_model_calls:
        yield findings.too_many_model_calls(walk.model_calls, golden.max_model_calls)
