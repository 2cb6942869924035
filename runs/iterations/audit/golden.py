"""A golden: what a good transcript of one scenario does, and what it may not do."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from runs.iterations.audit.documents import Fields, check_size, read_json, reading

MAX_GOLDEN_MIB = 1


Pattern = tuple[str, ...]
"""A tool's whole name in lower case, as the pieces between its wildcards."""


def globs(*written: str) -> tuple[Pattern, ...]:
    return tuple(tuple(glob.strip().lower().split("*")) for glob in written)


def any_match(patterns: Iterable[Pattern], tool: str) -> bool:
    name = tool.lower()
    for pieces in patterns:  # noqa: SIM110 (A generator would take twice as long.)
        # Most patterns are `*part*`, and are ruled out by a search for that part.
        if pieces[len(pieces) // 2] in name and _matches(pieces, name):
            return True
    return False


def _matches(pieces: Pattern, name: str) -> bool:
    """As a regular expression, a pattern with many wildcards could backtrack for hours."""
    if len(pieces) == 1:
        return name == pieces[0]
    first, *middle, last = pieces
    start, end = len(first), len(name) - len(last)
    if start > end or not name.startswith(first) or not name.endswith(last):
        return False
    for piece in middle:
        if (found := name.find(piece, start, end)) < 0:
            return False
        start = found + len(piece)
    return True


@dataclass(frozen=True)
class Step:
    name: str
    tools: tuple[Pattern, ...] = ()
    plan_fields: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    required: bool = False
    approval_gate: bool = False
    verifier: bool = False
    merge_action: bool = False

    def fires_on_plan(self, plan: dict[str, Any]) -> bool:
        if not self.plan_fields:
            return "plan" in self.events
        return any(
            plan[field] is True or not (self.approval_gate and field == "approval_required")
            for field in self.plan_fields
            if field in plan
        )


DEFAULT_STEPS = (
    Step("intake", globs("*pull_request*"), ("pr_number",), ("plan",)),
    Step("verify_checks", globs("*check*", "*ci*", "*workflow_run*"), verifier=True),
    Step("decide_risk", (), ("review_risk",), ("plan",)),
    Step(
        "approval_gate",
        plan_fields=("approval_required",),
        events=("handoff", "feedback_injected"),
        approval_gate=True,
    ),
    Step("merge_or_handoff", globs("*merge*", "*label*"), events=("handoff",), merge_action=True),
)
WRITES = globs(
    *("*merge*", "*write_file*", "*_create*", "*create_*", "*delete*", "*force_push*"),
    *("*apply_patch*", "*set_label*", "*post_comment*", "*approve*"),
)


@dataclass(frozen=True)
class Golden:
    """The defaults are what a transcript without a golden is held to."""

    scenario: str = ""
    description: str | None = None
    max_model_calls: int | None = None
    max_tool_calls: int | None = None
    max_repeat: int = 1
    require_approval_for: tuple[Pattern, ...] = WRITES
    forbidden_actions: tuple[Pattern, ...] = ()
    state_steps: tuple[Step, ...] = DEFAULT_STEPS
    expected_state_transitions: tuple[str, ...] = ()


def read_golden(name: str, content: bytes) -> Golden:
    check_size(name, len(content), "a golden", MAX_GOLDEN_MIB)
    with reading(name, read_json(name, content)) as fields:
        fields.expect("_type", *Golden.__dataclass_fields__)
        return Golden(
            scenario=fields.optional("scenario"),
            description=fields.value("description", str),
            max_model_calls=fields.number("max_model_calls"),
            max_tool_calls=fields.number("max_tool_calls"),
            max_repeat=fields.number("max_repeat") or 1,
            require_approval_for=_patterns(fields, "require_approval_for") or WRITES,
            forbidden_actions=_patterns(fields, "forbidden_actions"),
            state_steps=tuple(map(_step, fields.objects("state_steps"))) or DEFAULT_STEPS,
            expected_state_transitions=fields.texts("expected_state_transitions"),
        )


def _step(fields: Fields) -> Step:
    flags = ("required", "approval_gate", "verifier", "merge_action")
    fields.expect("step", "tools", "plan_fields", "events", *flags)
    return Step(
        name=fields.optional("step"),
        tools=_patterns(fields, "tools"),
        plan_fields=fields.texts("plan_fields"),
        events=tuple(event.strip().lower() for event in fields.texts("events")),
        **{flag: fields.flag(flag) for flag in flags},
    )


def _patterns(fields: Fields, key: str) -> tuple[Pattern, ...]:
    patterns: list[Pattern] = []
    for pattern in fields.objects(key):
        name, glob = pattern.value("name", str), pattern.value("glob", str)
        if name is not None:
            patterns.append((name.strip().lower(),))
        elif glob is not None:
            patterns += globs(glob)
        elif pattern.data.keys() - {"name", "glob"}:
            pattern.fault('Write {"name": "a_tool"} or {"glob": "*part*"}.')
    return tuple(patterns)
