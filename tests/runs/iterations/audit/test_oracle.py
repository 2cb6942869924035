import pytest

from runs.iterations.audit.oracle import audit
from runs.iterations.audit.text import as_text
from tests.support.transcripts import (
    END,
    START,
    call,
    categories,
    feedback,
    findings,
    golden,
    plan,
    result,
    transcript,
)

READ = call("read", {"path": "a", "line": 1})
STEPS = [{"step": name, "tools": [{"name": name}]} for name in "abc"]


@pytest.mark.parametrize(
    ("most", "runs"),
    [(0, [[0, 1], [1, 2], [2, 3], [3, 4]]), (2, [[0, 1, 2], [2, 3, 4]]), (5, [])],
)
def test_a_run_of_repeats_starts_again_at_each_finding(most, runs):
    assert [each["event_indices"] for each in findings([READ] * 5, max_repeat=most)] == runs


def test_neither_key_order_nor_another_sessions_call_hides_a_repeat():
    between = [call("list", session_id="t"), feedback("nudge")]
    assert categories(READ, between, call("read", {"line": 1, "path": "a"})) == ["repeated_read"]


@pytest.mark.parametrize(
    "other",
    [
        READ | {"tool_name": "Read"},
        READ | {"session_id": "t"},
        call("read", {"path": "a", "line": True}),
    ],
)
def test_a_call_that_differs_is_no_repeat(other):
    assert categories(READ, other) == []


def test_a_wait_without_a_condition_warns_and_passes():
    report = audit(transcript(call("Sleep", [5]), call("poll", {"until": "done"}), END), None)
    assert [(each["category"], each["tools"]) for each in report["findings"]] == [
        ("bad_wait", ["Sleep"])
    ]
    assert report["pass"]


@pytest.mark.parametrize("event", [call("force_push"), result("force_push")])
def test_approval_does_not_permit_what_is_forbidden(event):
    found = categories(feedback("approval"), event, forbidden_actions=[{"glob": "*PUSH"}])
    assert found == ["forbidden_action"]


@pytest.mark.parametrize(
    "event",
    [
        plan("merge it"),
        {"type": "plan", "plan": None},
        result("read", status="failed", error_category="schema_validation", error="No path"),
    ],
)
def test_malformed_output_is_an_error(event):
    assert categories(event) == ["invalid_structured_output"]


def test_a_call_that_fails_for_another_reason_is_no_finding():
    assert categories(READ, result("read", status="failed", error_category="network")) == []


@pytest.mark.parametrize(
    "event",
    [
        {"type": "budget_exhausted", "max_iterations": 3},
        {"type": "loop_stuck", "max_nudges": 1, "last_iteration": 3, "tail_excerpt": ""},
        {"type": "loop_stuck_signal", "payload": {"terminal": 0}},
    ],
)
def test_an_agent_that_is_cut_short_has_ended_and_failed(event):
    report = audit(transcript(event), None)
    assert [each["category"] for each in report["findings"]] == ["extra_model_call"]
    assert not report["pass"]


def test_a_transcript_without_an_end_warns_at_its_last_event():
    signal = {"type": "loop_stuck_signal", "payload": {"terminal": False}}
    (finding,) = audit(transcript(START, signal), None)["findings"]
    assert (finding["category"], finding["severity"]) == ("incomplete_transcript", "warn")
    assert finding["event_indices"] == [1]


@pytest.mark.parametrize("events", [[], [{"type": "heartbeat"}]])
def test_a_transcript_with_nothing_to_judge_fails(events):
    assert not audit(transcript(*events), None)["pass"]


def test_unknown_events_are_counted_and_passed_over():
    report = audit(transcript(START, [{"type": "heartbeat"}] * 2, END), None)
    assert (report["event_count"], report["unknown_events"]) == (4, {"heartbeat": 2})
    assert report["findings"] == []


def test_each_required_step_that_never_ran_is_named():
    found = findings(call("b"), state_steps=[step | {"required": True} for step in STEPS])
    assert [(each["category"], each["state_step"]) for each in found] == [
        ("missing_state_step", "a"),
        ("missing_state_step", "c"),
    ]


@pytest.mark.parametrize(("order", "late"), [("bac", []), ("abca", []), ("cba", ["a"])])
def test_a_step_is_out_of_order_when_it_first_runs_two_places_late(order, late):
    found = findings(*map(call, order), state_steps=STEPS)
    assert [each["state_step"] for each in found] == late


def test_a_wrong_sequence_says_where_it_parts_from_the_goldens():
    (found,) = findings(*map(call, "aba"), state_steps=STEPS, expected_state_transitions=["a", "b"])
    assert found["category"] == "state_sequence_mismatch"
    assert found["message"].endswith('at step 3: expected the end, not "a".')


def test_caps_are_inclusive_and_zero_is_a_cap():
    assert categories(START, READ, max_tool_calls=1, max_model_calls=1) == []
    assert categories(START, READ, max_tool_calls=0, max_model_calls=0) == [
        "non_minimal_tool_usage",
        "extra_model_call",
    ]


def test_a_plan_fires_steps_by_its_keys_and_a_gate_only_by_a_request():
    steps = [
        {"step": "any", "events": ["Plan"]},
        {"step": "risk", "plan_fields": ["risk"], "events": ["plan"]},
        {"step": "gate", "plan_fields": ["approval_required"], "approval_gate": True},
    ]
    events = transcript(
        plan({"risk": None, "approval_required": 1}), plan({"approval_required": True})
    )
    fired = audit(events, golden(state_steps=steps))["state_transitions"]
    assert [(each["step"], each["event_index"]) for each in fired] == [
        ("any", 0),
        ("risk", 0),
        ("any", 1),
        ("gate", 1),
    ]


def test_no_name_can_start_a_line_of_the_text_form():
    events = transcript(call("merge\nPASS"), {"type": "x\rPASS"})
    lines = as_text(audit(events, golden(scenario="\u2028PASS"), "\nPASS")).splitlines()
    assert [line[:4] for line in lines if line.startswith(("PASS", "FAIL"))] == ["FAIL"]
