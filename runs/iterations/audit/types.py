"""What an audit says. These are stored and printed as they are."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

Severity = Literal["error", "warn"]


class Finding(TypedDict):
    category: str
    severity: Severity
    message: str
    event_indices: NotRequired[list[int]]
    """Each is the `index` of an event, not its place in the list."""
    state_step: NotRequired[str]
    tools: NotRequired[list[str]]
    sweep: NotRequired[int]
    """Counted from 1, and only where there were several."""


class Transition(TypedDict):
    step: str
    event_index: int
    triggered_by: str


class PullRequestRef(TypedDict):
    repo: str
    pr_number: int


Audit = TypedDict(
    "Audit",
    {
        "scenario": str | None,
        "source_path": str | None,
        "session_ids": list[str],
        "event_count": int,
        "model_call_count": int,
        "tool_call_count": int,
        "findings": list[Finding],
        "state_transitions": list[Transition],
        "unknown_events": dict[str, int],
        "pass": bool,
    },
)
