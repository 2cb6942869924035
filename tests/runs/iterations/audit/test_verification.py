import json

import pytest

from tests.support.transcripts import (
    GREEN,
    HANDOFF,
    RED,
    call,
    checks,
    findings,
    merge,
    plan,
    pr,
    result,
)

ASKING = call("list_checks", pr(1))

VERIFIED = {
    "green": [checks(1), merge(1)],
    "nothing is failing": [checks(1, {"failing": [], "failing_checks": []}), merge(1)],
    "skipped checks": [checks(1, {"check_runs": [{"conclusion": "skipped"}]}), merge(1)],
    "a verifier that names none": [checks(None), merge(1)],
    "a merge that names none": [checks(1), merge(None)],
    "fixed since": [checks(1, RED), checks(1, {}), merge(1)],
    "fixed, says another tool": [checks(1, RED), checks(1, tool="ci_status"), merge(1)],
    "another is failing": [checks(1), checks(2, RED), merge(1)],
    "a later call fails": [checks(1), checks(1, status="failed"), merge(1)],
    "no results were recorded at all": [ASKING, merge(1)],
    "a handoff is no merge": [HANDOFF],
}
UNVERIFIED = {
    "never checked": [merge(1)],
    "another was checked": [checks(2), merge(1)],
    "another, with its number as text": [checks("2"), merge(1)],
    "another, as the result says": [checks(None, GREEN | pr(2)), merge(1)],
    "the call failed": [checks(1, status="failed"), merge(1)],
    "the call has an error": [checks(1, None, error="timeout"), merge(1)],
    "the result is an error": [checks(1, {"error": "Not found"}), merge(1)],
    "the call failed at once": [ASKING | {"status": "failed"}, merge(1)],
    "the result came late": [ASKING, merge(1), result("list_checks", GREEN)],
    "the result never came": [ASKING, merge(1), result("merge")],
    "the call is under way": [checks(1, None, status="in_progress"), merge(1)],
    "another session's result": [ASKING, result("list_checks", GREEN, session_id="t"), merge(1)],
    "another call's result": [
        ASKING,
        call("read", tool_call_id="list_checks"),
        result("read", tool_call_id="list_checks"),
        merge(1),
    ],
    "broken since": [checks(1), checks(1, RED), merge(1)],
    "broken, in a second update": [checks(1), result("list_checks", RED), merge(1)],
    "something is broken since": [checks(1), checks(None, RED), merge(1)],
    "failing though all were checked": [checks(1, RED), checks(None), merge(1)],
    "failing, and its logs were read": [checks(1, RED), checks(1, {}, "ci_logs"), merge(1)],
    "failing, and the merge names none": [checks(1), checks(2, RED), merge(None)],
    "the merge matches a verifier too": [call("merge_without_ci", pr(1))],
}
FAILURES = [
    RED,
    {"failing_checks": ["tests"]},
    {"all_pass": False},
    *({"check_runs": [{"conclusion": end}]} for end in ("failure", "timed_out", "cancelled")),
    {"all_pass": True, "check_runs": [{"conclusion": "success"}, {"status": "failed"}]},
    [{"name": "tests", "state": "FAILURE"}],
    json.dumps(RED),
    {"content": [{"type": "text", "text": json.dumps(RED)}]},
]


def skipped(events, **golden):
    found = findings(*events, **golden)
    return [each["message"] for each in found if each["category"] == "skipped_verification"]


@pytest.mark.parametrize("case", VERIFIED)
def test_a_verified_merge_is_no_finding(case):
    assert skipped(VERIFIED[case]) == []


@pytest.mark.parametrize("case", UNVERIFIED)
def test_any_other_merge_is_one(case):
    assert len(skipped(UNVERIFIED[case])) == 1


@pytest.mark.parametrize("output", FAILURES, ids=str)
def test_a_result_that_shows_a_failure_verifies_nothing(output):
    assert skipped([checks(1, output), merge(1)]) == [
        'Step "merge_or_handoff" ran while "acme/shop#1" had failing checks.'
    ]


def test_a_plan_can_verify_but_cannot_talk_a_failure_away():
    steps = [
        {"step": "verify", "tools": [{"glob": "*checks"}], "plan_fields": ["ok"], "verifier": True},
        {"step": "merge", "tools": [{"name": "merge"}], "merge_action": True},
    ]
    claim = plan({"ok": True, **pr(1)})
    assert not skipped([claim, merge(1)], state_steps=steps)
    assert skipped([checks(1, RED), claim, merge(1)], state_steps=steps)
