import json

import pytest

from runs.errors import Conflict, Refusal
from runs.iterations.playground.commits import commit, merge
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.scenario import builtin, read_scenario
from runs.iterations.playground.sweep import sweep

BILLING = {"repo": "billing", "pr_number": 12}
CATALOG = {"repo": "catalog", "pr_number": 34}
NEW = {"repo": "billing", "number": 2, "head_branch": "longer-terms", "base_branch": "main"}
START = "2026-01-01T00:00:00Z"


@pytest.fixture
def forge():
    return Forge.from_scenario(builtin("three_repo_basic"))


def billing(forge):
    return json.loads(forge.files()["state.json"])["pull_requests"]["billing#12"]


@pytest.mark.parametrize(
    ("action", "changed"),
    [
        ({"kind": "close_pull_request"}, {"state": "closed", "closed_at": START}),
        ({"kind": "merge_pull_request"}, {"state": "merged", "merged_at": START}),
        (
            {"kind": "merge_pull_request", "merge_method": "queue"},
            {"state": "merged", "merged_at": START, "merge_queue_status": "merged"},
        ),
        (
            {"kind": "add_comment", "user": "bot", "body": "Hi"},
            {"comments": [{"user": "bot", "body": "Hi", "created_at": START}]},
        ),
        ({"kind": "set_labels", "labels": ["ready"]}, {"labels": ["ready"]}),
        ({"kind": "set_merge_queue_status", "status": "queued"}, {"merge_queue_status": "queued"}),
        (
            {"kind": "set_mergeability", "mergeable_state": "dirty"},
            {"mergeable": None, "mergeable_state": "dirty"},
        ),
        ({"kind": "advance_base"}, {"mergeable": False, "mergeable_state": "behind"}),
    ],
    ids=lambda value: value.get("kind", ""),
)
def test_an_action_changes_just_its_part_of_a_pull_request(forge, action, changed):
    before = billing(forge)
    forge.apply(action | BILLING)
    assert billing(forge) == before | changed


def test_a_check_is_added_then_overwritten_by_the_playgrounds_clock(forge):
    check = {"kind": "set_check", "name": "lint", **BILLING}
    forge.apply(check | {"status": "in_progress"})
    forge.apply({"kind": "advance_time_ms", "ms": 61_000})
    forge.apply(check | {"status": "completed", "conclusion": "failure"})
    _, lint = billing(forge)["checks"]
    assert (lint["started_at"], lint["completed_at"]) == (START, "2026-01-01T00:01:01Z")
    assert sweep(forge)[3]["raw_output"]["failing_checks"] == ["lint"]


def test_the_sweep_visits_open_pull_requests_by_repo_and_number(forge):
    forge.apply({"kind": "add_pull_request", **NEW})
    forge.apply({"kind": "close_pull_request", **CATALOG})
    calls = [event for event in sweep(forge) if event["type"] == "tool_call"]
    assert [each["raw_input"]["pr_number"] for each in calls[::2]] == [2, 12, 56]


def test_a_force_push_leaves_one_commit_on_the_base(forge):
    before = billing(forge)["head_sha"]
    push = {"repo": "billing", "branch": "longer-terms", "files_set": {"terms.md": "30"}}
    forge.apply({"kind": "force_push_author", **push})
    tip, after = forge.state.tip("billing", "longer-terms"), billing(forge)
    assert tip.files() == {"invoice.py": "DAYS_TO_PAY = 14\n", "terms.md": "30"}
    assert before != after["head_sha"] == tip.sha
    assert (after["mergeable"], after["mergeable_state"]) == (None, "unknown")


def test_a_merge_keeps_the_work_of_both_branches(forge):
    forge.apply({"kind": "advance_base", "repo": "billing", "files_set": {"tax.py": ""}})
    forge.apply({"kind": "merge_pull_request", **BILLING})
    files = forge.state.tip("billing", "main").files()
    assert files == {"invoice.py": "DAYS_TO_PAY = 30\n", "tax.py": ""}


def merged(ours, theirs):
    fork = commit("", {"f": "a\nb\nc\n"})
    return merge("", commit("", {"f": ours}, fork), commit("", {"f": theirs}, fork)).files()


def test_edits_to_separate_lines_merge():
    assert merged("A\nb\nc\n", "a\nb\nC\nd\n") == {"f": "A\nb\nC\nd\n"}
    assert merged("a\nb\nc\n", None) == {}


@pytest.mark.parametrize("theirs", ["x\nb\nc\n", "a\nB\nc\n", None])
def test_edits_to_the_same_or_adjacent_lines_conflict(theirs):
    with pytest.raises(Conflict):
        merged("A\nb\nc\n", theirs)


@pytest.mark.parametrize(
    ("action", "said"),
    [
        ({"kind": "set_label", **BILLING}, 'Did you mean "set_labels"'),
        ({"kind": "set_labels", **BILLING}, "labels: This key is required"),
        ({"kind": "close_pull_request", **BILLING, "pr_number": 9}, 'no pull request "billing#9"'),
        ({"kind": "add_pull_request", **NEW, "repo": "bank"}, 'no repo "bank"'),
        ({"kind": "add_pull_request", **NEW, "number": 12}, "exists already"),
        ({"kind": "merge_pull_request", **CATALOG}, 'conflict in "requirements.txt"'),
        ({"kind": "force_push_author", **BILLING, "branch": "x", "files_set": {}}, "no branch"),
        ({"kind": "advance_base", **BILLING, "files_delete": ["../x"]}, "inside the repo"),
        ({"kind": "advance_time_ms", "ms": 2**53}, "year 9999"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_impossible_action_is_refused_and_changes_nothing(forge, action, said):
    before = forge.files()
    with pytest.raises(Refusal, match=said):
        forge.apply(action)
    assert forge.files() == before


def test_a_step_that_fails_midway_has_not_happened():
    twice = [{"name": "twice", "actions": [{"kind": "merge_pull_request", **BILLING}] * 2}]
    document = builtin("three_repo_basic").written | {"steps": twice}
    forge = Forge.from_scenario(read_scenario("s.json", json.dumps(document).encode()))
    before = forge.files(), forge.state.tip("billing", "main")
    with pytest.raises(Conflict, match="merged already"):
        forge.step("twice")
    assert (forge.files(), forge.state.tip("billing", "main")) == before


def test_a_saved_state_sweeps_and_saves_as_the_forge_did(forge):
    forge.step("billing_merges")
    saved = forge.files()["state.json"]
    restored = Forge.from_state("state.json", saved)
    assert (sweep(restored), restored.files()["state.json"]) == (sweep(forge), saved)


def test_another_file_does_not_pass_for_a_state_without_pull_requests(forge):
    with pytest.raises(Refusal, match="_type"):
        Forge.from_state("state.json", forge.files()["manifest.json"])
