import copy
import json
import random

import pytest

from runs.errors import Refusal
from runs.iterations.audit.driver import drive
from runs.iterations.audit.events import read_transcript, write_transcript
from runs.iterations.playground.forge import Forge
from runs.iterations.playground.scenario import BUILTINS, builtin, read_scenario
from runs.iterations.playground.sweep import sweep

YAML = """
_type: merge_captain_playground_scenario
scenario: typo
owner: acme
repos:
  - name: shop
    default_branch: main
    branches: [{name: fix, files_set: {on: text}}]
pull_requests:
  - &first
    repo: shop
    number: 1
    head_branch: fix
    base_branch: main
    comments: [{user: bot, body: Hello, created_at: 2026-01-01T00:00:00Z}]
  - {<<: *first, number: 2}
"""


def read(document):
    return read_scenario("s.json", json.dumps(document).encode())


@pytest.mark.parametrize(("name", "open_ones"), [*zip(BUILTINS, (1, 1, 3), strict=True)])
def test_a_built_in_scenario_sweeps_cleanly(name, open_ones):
    events = sweep(Forge.from_scenario(builtin(name)))
    assert read_transcript([("log", write_transcript(events))]) == events
    driven = drive(events, None)
    assert (driven.findings, len(driven.prs_touched)) == ([], open_ones)
    assert (driven.event_count, driven.latency_ms) == (4 + 6 * open_ones, 60 + 150 * open_ones)


@pytest.mark.parametrize("name", BUILTINS)
def test_every_step_of_a_built_in_scenario_plays_and_leaves_the_scenario_alone(name):
    forge = Forge.from_scenario(builtin(name))
    before = forge.files()
    for step in builtin(name).steps:
        forge.step(step)
    assert forge.files() != before
    assert Forge.from_scenario(builtin(name)).files() == before


def test_the_sweep_rates_what_is_behind_or_failing_as_high_risk():
    events = sweep(Forge.from_scenario(builtin("three_repo_basic")))
    risks = [event.get("decision", {}).get("review_risk") for event in events]
    assert list(filter(None, risks)) == ["low", "high", "high"]


def test_an_unknown_built_in_gets_a_suggestion():
    with pytest.raises(Refusal, match='Did you mean "single_green"'):
        builtin("../single-green")


def test_yaml_keeps_times_and_keys_as_text_and_fills_in_defaults():
    scenario = read_scenario("s.YML", YAML.encode())
    second = scenario.pull_requests["shop", 2]
    assert (second.state, second.mergeable_state) == ("open", "clean")
    assert second.comments[0].created_at == "2026-01-01T00:00:00Z"
    assert scenario.repos["shop"].branches["fix"].files() == {"README.md": "# shop\n", "on": "text"}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\n b: 2", "s.yaml:2: This is not valid YAML"),
        ("a: 1\na: 2", 's.yaml:2: The key "a" is repeated'),
        ("a: !!python/name:os.getcwd", "not valid YAML"),
        ("a: !!binary aGk=", "cannot be used"),
        (f"a: &a [{'x' * 9999}, *a]", "past 4 MiB"),
        ("", "Expected an object, not null"),
    ],
    ids=lambda value: value[:12],
)
def test_yaml_that_is_no_plain_data_is_refused(text, said):
    with pytest.raises(Refusal, match=said):
        read_scenario("s.yaml", text.encode())


def test_every_fault_of_a_scenario_is_named_at_once():
    asked = {"repo": "shop", "number": 1, "head_branch": "main", "base_branch": "main"}
    branches = [{"name": "main"}, {"name": "a..b", "base": "x", "files_delete": ["/etc/hosts"]}]
    document = {
        "_type": "merge_captain_golden",
        "scenario": "faults",
        "repos": [
            {"name": "shop", "default_branch": "main", "files": {"../x": ""}, "branches": branches},
            {"name": ".git", "default_branch": "main"},
        ],
        "pull_requests": [
            asked | {"head_branch": "gone", "state": "opne"},
            asked,
            asked | {"repo": "bank"},
        ],
        "step": [],
    }
    with pytest.raises(Refusal) as refusal:
        read(document)
    assert [line.split(": ")[1] for line in refusal.value.detail.splitlines()] == [
        "step",
        "_type",
        'repos[0].files."../x"',
        "repos[0].branches[0].name",
        "repos[0].branches[1].name",
        "repos[0].branches[1].base",
        "repos[0].branches[1].files_delete[0]",
        "repos[1].name",
        "owner",
        "pull_requests[0].state",
        "pull_requests[0].head_branch",
        "pull_requests[1].number",
        "pull_requests[2].repo",
    ]


def test_any_value_anywhere_is_played_or_refused():
    chance = random.Random(4)
    outcomes = set()
    for _ in range(150):
        document = holder = copy.deepcopy(builtin("three_repo_basic").written)
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not isinstance(holder[key], dict | list) or chance.random() < 0.2:
                break
            holder = holder[key]
        holder[key] = chance.choice([None, True, -1, 2**53, "", "x", [], [None], {}, {"a": 1}])
        try:
            forge = Forge.from_scenario(scenario := read(document))
            for step in scenario.steps:
                forge.step(step)
            outcomes.add(drive(sweep(forge), None).passed)
        except Refusal:
            outcomes.add(None)
    assert outcomes == {True, None}
