"""The schemas, held against the readers that have the last word."""

import copy
import json
import random
import re
import tomllib
from pathlib import Path

import pytest
import tomli_w
from jsonschema import Draft7Validator

from artifactize.schemas.catalogue import NAMES, schema_named
from runs.artifacts.declarations import read_declaration
from runs.artifacts.documents import Document
from runs.artifacts.settings import settings_in
from runs.artifacts.tables import Table
from runs.iterations.manifests.files import NoFiles, Place
from runs.iterations.manifests.manifest_file import Draft
from tests.support.declarations import command, review, signoff

ROOT = Path(__file__).parents[2]
GONE = object()
ODD_VALUES = GONE, "", "a b", "x/y", "../x", ".", 0, 2, 0.5, 2**40, True, False, [], ["x"], [1], {}
ABOUT_ONE_VALUE = re.compile("Expected|is required|must be between|Unknown key|not a valid name")

RUN = {"command": "sh", "args": ["x"]}
TOOL = RUN | {"description": "d", "timeout_ms": 5}
STEP = RUN | {"execution_paths": ["bin"]}
AROUND = {"setup": ["s"], "secrets": ["S"]}
RUNTIME = AROUND | {"cache": ["c"], "runs_on": "gpu", "cwd": ".", "env": {"A": ""}, "timeout_ms": 5}
AGENT = AROUND | {"reasoning": "low", "max_tokens": 5, "max_tool_calls": 5, "timeout_ms": 5}
PANEL = {
    "kind": "converge",
    "red_at": "high",
    "adversarial": True,
    "vote_threshold": "2/3",
    "max_rounds": 2,
    "producers_per_item": 1,
    "adversaries_per_finding": 1,
    "max_calls": 9,
    "producer_models": ["p/m"],
    "adversary_models": ["p/m"],
    "max_cost_usd": 0.5,
    "producer_prompt": "{item}",
    "adversary_prompt": "{finding}",
}
PEOPLE = {"kind": "human", "reviewers": ["@maintainers"], "approvals": 2}
EVALS = [
    command("sh", "x", profile=RUNTIME, each="*.png", mutex=["db"], runs_on="gpu"),
    review(profile=AGENT, pass_schema={}, fail_schema={}),
    review(profile=PANEL),
    signoff(profile=PEOPLE, profile_variants={"v": {"kind": "human"}}),
]
BUILTIN = {"builtin": "read", "args": ["a"], "description": "d"}
VIEWS = [
    {"agent_tools": {"t": BUILTIN}, "human_tools": {"t": BUILTIN | {"kind": "output"}}},
    {"human_tools": {"t": TOOL | {"kind": "launch"}}},
    {
        "agent_tools": {
            "t": TOOL | STEP | {"protocol": "json", "input_schema": {}, "session": "s"}
        },
        "agent_sessions": {"s": {"start": STEP, "stop": RUN}},
    },
]
SETUP = {"commands": ["a", ["b"]], "cwd": "w", "inputs": ["i"], "path": ["w/bin"], "timeout_ms": 5}
MOCK = {"id": "s", "description": "d", "backend": {"kind": "mock", "scenario": "x", "path": "p"}}
LIMITS = {"max_cost_usd": 1.5, "max-tool-calls": 1, "max_sweeps": 2, "timeout_tier": "t"}
EXPECT = [{"contains": "a", "not-contains": "b", "regex": "c", "json_schema": {}, "rubric": "d"}]
MODEL = {"model_route": "p/m", "reasoning": "low"}
SPECIMENS = {
    "artf": [
        {"name": "a", "basis": True, "tags": ["t"], "parts": ["b"], "select": ["c"]},
        {"name": "a", "fingerprint": {"files": ["f"], "ignore": ["*.log"]}},
        {"name": "a", "fingerprint": {"script": RUN | {"files": ["."], "timeout_ms": 5}}},
        *({"name": "a", "evals": {"e": each}} for each in EVALS),
        *({"name": "a", "views": each} for each in VIEWS),
    ],
    "settings": [
        {"project": "p", "protect": ["x"], "setup": {"s": SETUP}},
        {"setup": {"s": {"toolchain": ["cc -v"], "secrets": ["S"]}}},
    ],
    "manifest": [
        {"version": 1, "id": "i", "name": "n", "base_dir": ".", "scenarios": [MOCK]},
        {"scenarios": [MOCK], "variants": [LIMITS], "budget": {"max_runs": 1}, "metadata": {}},
        {
            "scenarios": [{"input": "q", "columns": {"c": 1}, "expect": EXPECT}],
            "variants": [MODEL | {"system": "s", "prompt": {"file": "cases.csv"}}],
            "judge": MODEL,
            "repeats": 2,
            "concurrency": 2,
            "min_pass_rate": 0.9,
        },
        {
            "scenarios": [{"eval": "a/b", "snapshot": "0" * 64, "expected_verdict": "RED"}],
            "variants": [MODEL],
        },
        {
            "datasets": [{"path": "cases.csv", "limit": 1, "columns": {"input": "Q"}}],
            "variants": [{"command": ["sh"], "files": ["cases.csv"], "secrets": ["S"]}],
        },
    ],
}


class OneFile(NoFiles):
    def size(self, path):
        return 10 if path == "cases.csv" else None

    def read(self, path):
        return b"Q\n{input}\n"


def draft(data):
    return Draft("m.json", json.dumps(data).encode(), OneFile(), Place("m.json"))


def faults(name, data):
    if name == "manifest":
        return [fault.message for fault in draft(data).faults]
    content = tomli_w.dumps(data).encode()
    if name == "artf":
        document = read_declaration(content).document
    else:
        settings_in(document := Document(content))
    return [fault.message for fault in document.faults]


def places(value, path=()):
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*path, step), inner
            yield from places(inner, (*path, step))


def changed(data, path, value):
    holder = data = json.loads(json.dumps(data))
    for step in path[:-1]:
        holder = holder[step]
    if value is GONE:
        del holder[path[-1]]
    else:
        holder[path[-1]] = copy.copy(value)
    return data


@pytest.mark.parametrize("name", NAMES)
def test_a_schema_has_the_keys_of_its_reader_and_says_what_each_is(name, monkeypatch):
    def spelt(keys):
        return frozenset(key.replace("-", "_") for key in keys) - {"_located"}

    read = set()
    monkeypatch.setattr(Table, "allow", lambda _, known, *__, **___: read.add(spelt(known)))
    for specimen in SPECIMENS[name]:
        faults(name, specimen)
    Draft7Validator.check_schema(schema := schema_named(name))
    tables = [
        each["properties"]
        for _, each in places([schema])
        if isinstance(each, dict) and each.get("additionalProperties") is False
    ]

    offered = set(map(spelt, tables))
    if name == "artf":  # One table of the reader's, whose two forms exclude each other.
        offered = offered - {spelt(["script"]), spelt(["files", "ignore"])}
        offered.add(spelt(["script", "files", "ignore"]))
    assert offered <= read
    assert [keys for keys in read if not any(keys <= each for each in offered)] == []
    assert [key for keys in tables for key in keys if "description" not in keys[key]] == []


@pytest.mark.parametrize("name", NAMES)
def test_a_schema_agrees_with_its_reader_about_odd_values(name):
    validator, chance = Draft7Validator(schema_named(name)), random.Random(10)
    for specimen in SPECIMENS[name]:
        assert (faults(name, specimen), list(validator.iter_errors(specimen))) == ([], [])
        for path, _ in places(specimen):
            for value in chance.sample(ODD_VALUES, 1):
                found = faults(name, data := changed(specimen, path, value))
                if not found or any(map(ABOUT_ONE_VALUE.search, found)):
                    assert validator.is_valid(data) == (not found), (path, value, found)


def test_the_demo_and_the_manifests_in_reports_fit():
    validators = {name: Draft7Validator(schema_named(name)) for name in NAMES}
    patterns = {"artf": "*.artf", "settings": "artifactize.toml", "manifest": "iteration.toml"}
    for name, pattern in patterns.items():
        files = list((ROOT / "artifactize/demo").rglob(pattern))
        assert files
        for file in files:
            validators[name].validate(tomllib.loads(file.read_text()))
    for specimen in SPECIMENS["manifest"]:
        validators["manifest"].validate(json.loads(json.dumps(draft(specimen).finish().as_json())))


def test_schemas_are_served_without_a_login(client, db):
    answer = client.get("/schemas/artf.json")

    assert (answer.json(), answer["Access-Control-Allow-Origin"]) == (schema_named("artf"), "*")
    assert client.get("/schemas/views.json").status_code == 404
