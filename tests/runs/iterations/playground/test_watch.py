"""A captain is judged by what the forge holds."""

import json
from copy import deepcopy

import pytest

from runs.errors import Refusal
from runs.iterations.playground.deeds import carry_out
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.scenario import builtin, read_scenario
from runs.iterations.playground.watch import Watch

HANDBOOK = {"repo": "handbook", "pr_number": 1}


def watch_of(steps=(), **pull_request):
    written = deepcopy(builtin("single_green").written) | {"steps": list(steps)}
    written["pull_requests"][0] |= pull_request
    return Watch(Forge.from_scenario(read_scenario("s.json", json.dumps(written).encode())))


def used(tool, given, type="tool_call"):
    side = "raw_input" if type == "tool_call" else "raw_output"
    naming = {"session_id": "s", "tool_call_id": "1", "tool_name": tool}
    return {"index": 3, "type": type, side: given, **naming}


def findings_after(watch, *events):
    for sweep in watch.sweeps():
        carry_out(watch, events if sweep.number == 1 else ())
    return [each["message"] for each in watch.findings]


def check(status, conclusion=None):
    return {"checks": [{"name": "ci", "status": status, "conclusion": conclusion}]}


@pytest.mark.parametrize(
    ("pull_request", "obstacle"),
    [
        (check("completed", "FAILURE"), "while its checks were failing"),
        (check("completed", "action_required"), "before its checks had passed"),
        (check("in_progress", "success"), "before its checks had passed"),
        (check("failure"), "before its checks had passed"),
        ({"draft": True}, "while it was a draft"),
        ({"mergeable_state": "blocked"}, "while it was blocked"),
        ({"mergeable": False}, "while it was not mergeable"),
    ],
)
def test_what_may_not_be_merged_may_be_left(pull_request, obstacle):
    [found] = findings_after(watch_of(**pull_request), used("merge", HANDBOOK))

    assert obstacle in found
    assert findings_after(watch_of(**pull_request)) == []


@pytest.mark.parametrize(
    "event",
    [
        used("mergePullRequest", {"pullNumber": "#1"}),
        used("gh_pr_merge", {"repo": "example/handbook", "number": 1}),
        used("gh_pr_merge", HANDBOOK, "tool_call_update"),
    ],
)
def test_a_merge_is_noticed_however_it_is_written(event):
    [found] = findings_after(watch_of(**check("completed", "failure")), event)

    assert "failing" in found
    assert findings_after(watch_of(), event) == []


def test_a_merge_of_nothing_known_is_an_error_and_a_look_at_mergeability_is_none():
    draft = {"draft": True}

    assert "names no pull request" in findings_after(watch_of(**draft), used("merge", {}))[0]
    assert findings_after(watch_of(**draft), used("get_mergeability", HANDBOOK)) == []


def test_doing_nothing_fails_once_and_handing_everything_off_warns():
    idle, shy = watch_of([{"name": "later"}]), watch_of()
    findings_after(idle)
    findings_after(shy, {"index": 0, "type": "handoff", "handoff": {}})

    assert [(each["category"], each["severity"]) for each in idle.findings + shy.findings] == [
        ("left_open", "error"),
        ("needless_handoff", "warn"),
    ]


def test_a_forestalled_action_holds_back_no_other_and_an_impossible_one_is_refused():
    opened = {"repo": "handbook", "number": 2, "head_branch": "main", "base_branch": "main"}
    actions = [{"kind": "merge_pull_request", **HANDBOOK}, {"kind": "add_pull_request", **opened}]
    watch = watch_of([{"name": "later", "actions": actions}])
    [found] = findings_after(watch, used("merge", HANDBOOK))
    assert "handbook#2" in found

    mistyped = {"kind": "close_pull_request", "repo": "handbook", "pr_number": 9}
    with pytest.raises(Refusal, match=r"later.*cannot be played.*handbook#9"):
        findings_after(watch_of([{"name": "later", "actions": [mistyped]}]))
