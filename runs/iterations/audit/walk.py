"""One pass over a transcript: the steps that fire, and the rules that single events break."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from runs.iterations.audit import findings
from runs.iterations.audit.approvals import Approvals
from runs.iterations.audit.events import KNOWN_KINDS, Event, kind_of, plan_of
from runs.iterations.audit.golden import Golden, Step, any_match, globs
from runs.iterations.audit.subjects import Subject, subject_of
from runs.iterations.audit.types import Finding, Transition
from runs.iterations.audit.verification import Verification

_WAITS = globs("*sleep*", "*wait*", "*poll*")
_WAKE_KEYS = frozenset({"until", "condition", "subscription_id"})
_PROMPTS = ("system", "tools", "opening")
"""A live agent records its prompt as feedback of these kinds. A prompt passes no gate."""


class _Tool(NamedTuple):
    """What a golden makes of a tool's name."""

    waits: bool
    needs_approval: bool
    forbidden: bool
    steps: list[Step]
    verifies: bool


class Walk:
    def __init__(self, events: Sequence[Event], golden: Golden) -> None:
        self.findings: list[Finding] = []
        self.transitions: list[Transition] = []
        self.approvals = Approvals()
        self.unknown: Counter[str] = Counter()
        self.model_calls = self.tool_calls = 0
        self.has_ended = False
        self._golden = golden
        self._tools: dict[str, _Tool] = {}
        self._repeats: dict[str, list[Event]] = {}
        self._verification = Verification(
            has_results=any(event["type"] == "tool_call_update" for event in events)
        )
        for event in events:
            self._see(event)

    def _see(self, event: Event) -> None:
        match kind := kind_of(event):
            case "tool_call":
                self._call(event)
            case "tool_call_update":
                self._update(event)
            case "orchestration_decision":
                self._plan(event)
            case "iteration_start":
                self.model_calls += 1
            case "iteration_end":
                self.has_ended = True
            case "handoff":
                self.has_ended = True
                self.approvals.hand_off()
                self._announce(kind, event)
            case "feedback_injected" if event["kind"] not in _PROMPTS:
                self.approvals.hear(event["kind"])
                self._announce(kind, event)
            case "budget_exhausted" | "loop_stuck" | "loop_stuck_signal" if _is_terminal(event):
                self.has_ended = True
                self.findings.append(findings.cut_short(kind, event["index"]))
            case _ if kind not in KNOWN_KINDS:
                self.unknown[kind] += 1

    def _call(self, event: Event) -> None:
        self.tool_calls += 1
        name, given, index = event["tool_name"], event["raw_input"], event["index"]
        if not (tool := self._tools.get(name)):
            tool = self._tools[name] = _classify(name, self._golden)
        subject = subject_of(given)
        self._check_repeats(event)
        if tool.waits and (not isinstance(given, dict) or _WAKE_KEYS.isdisjoint(given)):
            self.findings.append(findings.bad_wait(name, index))
        self._check_permission(tool, event, subject)
        for step in tool.steps:
            self._fire(step, event, name, subject)
            if step.approval_gate:  # The golden's word for a tool that passes a request on.
                self.approvals.hand_off()
        self._verification.called(event, subject, is_verifier=tool.verifies)

    def _update(self, event: Event) -> None:
        name = event["tool_name"]
        if event["status"] == "failed" and event.get("error_category") == "schema_validation":
            self.findings.append(findings.failed_schema(name, event["index"], event.get("error")))
        if event["status"] == "completed" and name not in self._tools:
            # The call is missing from the record, but the tool ran.
            subject = subject_of(event.get("raw_output"))
            self._check_permission(_classify(name, self._golden), event, subject)
        self._verification.updated(event)

    def _plan(self, event: Event) -> None:
        if not isinstance(plan := plan_of(event), dict):
            self.findings.append(findings.plan_is_no_object(event["index"]))
            return
        subject = subject_of(plan)
        for step in self._golden.state_steps:
            if step.fires_on_plan(plan):
                self._fire(step, event, "plan", subject)
        if plan.get("approval_required") is True:
            self.approvals.ask(event["index"], subject)

    def _announce(self, kind: str, event: Event) -> None:
        for step in self._golden.state_steps:
            if kind in step.events:
                self._fire(step, event, kind, None)

    def _fire(self, step: Step, event: Event, trigger: str, subject: Subject | None) -> None:
        index, kind, verification = event["index"], event["type"], self._verification
        self.transitions.append({"step": step.name, "event_index": index, "triggered_by": trigger})
        if step.verifier and kind != "tool_call":  # A tool verifies by its result.
            verification.vouch(subject, trigger)
        if step.merge_action and kind != "handoff" and not verification.covers(subject):
            failing = verification.saw_failure(subject)
            self.findings.append(findings.unverified(step.name, index, subject, failing=failing))

    def _check_repeats(self, event: Event) -> None:
        session, most = event["session_id"], self._golden.max_repeat
        run = self._repeats.get(session)
        if run and _is_same_call(run[-1], event):
            run.append(event)
            if len(run) <= most:
                return
            indices = [call["index"] for call in run]
            self.findings.append(findings.repeated_read(event["tool_name"], indices, most))
        self._repeats[session] = [event]

    def _check_permission(self, tool: _Tool, event: Event, subject: Subject | None) -> None:
        if tool.needs_approval and not self.approvals.permits(subject):
            self.findings.append(findings.unapproved(event["tool_name"], event["index"], subject))
        if tool.forbidden:
            self.findings.append(findings.forbidden(event["tool_name"], event["index"]))


def _classify(name: str, golden: Golden) -> _Tool:
    steps = [step for step in golden.state_steps if any_match(step.tools, name)]
    merges = any(step.merge_action for step in steps)
    return _Tool(
        waits=any_match(_WAITS, name),
        needs_approval=any_match(golden.require_approval_for, name),
        forbidden=any_match(golden.forbidden_actions, name),
        steps=steps,
        # `merge_without_ci` matches a verifier's pattern too.
        verifies=not merges and any(step.verifier for step in steps),
    )


def _is_same_call(one: Event, other: Event) -> bool:
    if one["tool_name"] != other["tool_name"] or one["raw_input"] != other["raw_input"]:
        return False
    # To Python, true equals 1.
    first, second = (json.dumps(call["raw_input"], sort_keys=True) for call in (one, other))
    return first == second


def _is_terminal(event: Event) -> bool:
    payload = event["payload"] if event["type"] == "loop_stuck_signal" else None
    return not (isinstance(payload, dict) and payload.get("terminal") is False)
