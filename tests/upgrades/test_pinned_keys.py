"""Keys as the first release computed them.

A Receipt is found by its Key alone. A change to what is hashed voids every stored verdict of that
kind, in every installation: people must sign again, and models be paid again. Nothing else would
notice, since the new Keys agree with each other. So if a pin fails, undo the change, and put a new
criterion in the Key only where it differs from its default. Update a pin only to void verdicts
that were wrong, and say so in the changelog.
"""

import json

from runs.actions.providers import register_provider
from runs.iterations.actions import Place, _read
from runs.iterations.live.casting import cast
from runs.iterations.live.recall import Kept, Progress
from runs.projects.access import Actor
from runs.snapshots.actions import upload_archive
from tests.runs.artifacts.projects import (
    Executable,
    Link,
    agent,
    artf,
    human,
    plan_of,
    runtime,
)
from tests.support.engine import tar_of

SCHEMA = {"properties": {"note": {"type": "string"}}, "required": ["note"]}
TOOLS = {"agent_tools": {"page": {"builtin": "read", "args": ["a.md"]}}}
EVALS = {
    "runtime": runtime("{lib}"),
    "agent": agent("Compare it with {lib}.", reasoning="low") | {"fail_schema": SCHEMA},
    "converge": agent(kind="converge"),
    "human": human(),
    "quorum": human(pass_schema=SCHEMA) | {"profile": {"kind": "human", "approvals": 2}},
    "options": runtime(cwd=".", env={"A": "é"}, secrets=["TOKEN"], runs_on="gpu", cache=["out"]),
    "setup": runtime(setup=["web"]),
    "each-runtime": runtime("{file}") | {"each": "*.md"},
    "each-agent": agent() | {"each": "*.md"},
    "each-converge": agent(kind="converge") | {"each": "*.md"},
    "each-human": human() | {"each": "*.md"},
}
FILES = {
    "artifactize.toml": (
        '[setup.web]\ncommands = ["npm ci"]\ninputs = ["package.json"]\ntoolchain = ["node -v"]\n'
    ),
    "package.json": "{}",
    "app/index.artf": artf("app", evals=EVALS, views=TOOLS),
    "app/a.md": "Text.",
    "app/run": Executable("true"),
    "app/link": Link("run"),
    "lib/index.artf": artf("lib"),
    "lib/core/index.artf": artf("core"),
    "lib/core/é.txt": "text",
    "logo.svg": "<svg/>",
    "logo.svg.artf": artf("logo", evals={"human": human()}),
    "data/index.artf": artf(
        "data", evals={"runtime": runtime()}, fingerprint={"script": {"command": "date"}}
    ),
}


def test_the_keys_of_evals_never_change():
    scope = plan_of(FILES).select([], protect=True)
    keys = scope.keys(dict.fromkeys(scope.scripts, "1"))
    found = {each.id: key[:16] for each, key in zip(scope.evals, keys, strict=True)}
    assert found == {
        "app/agent": "a097707d6003d741",
        "app/converge": "3ac468fba4757c7b",
        "app/each-agent:a.md": "1fb9db2cf07b32c6",
        "app/each-converge:a.md": "77b4600aac27596b",
        "app/each-human:a.md": "6694cafda1657a45",
        "app/each-runtime:a.md": "777f3e3fa5ea51f4",
        "app/human": "3f5a81c440d9d205",
        "app/options": "4afaea326aeaf7c5",
        "app/quorum": "47d89089886ebc77",
        "app/runtime": "263f86b222242d1d",
        "app/setup": "6dccd6a28098a698",
        "data/runtime": "38578dfacd9b7c1f",
        "logo/human": "5e51e214b09bbd1e",
        "_project/criteria": "d42305ba8cc6d586",
    }


def test_the_keys_of_live_cells_never_change(team):
    register_provider("pinned", protocol="openai-chat", base_url="http://127.0.0.1/v1")
    actor, model = Actor(team.maintainer), {"id": "model", "model_route": "pinned/small"}
    guide = {"guide/index.artf": artf("guide", evals={"tone": agent()}), "guide/a.md": "Text."}
    reviewed = upload_archive(actor, team.project, tar_of(guide)).digest
    case = {"id": "case", "input": "Hi é", "expect": [{"rubric": "It is polite."}]}
    playground = {"id": "playground", "backend": {"kind": "live", "scenario": "single_green"}}
    review = {"id": "eval", "snapshot": reviewed, "eval": "guide/tone", "expected_verdict": "GREEN"}
    command = {"id": "command", "command": "python3 agent.py"}

    found = {}
    for scenarios, variants in [([case, playground], [model, command]), ([review], [model])]:
        manifest = {"scenarios": scenarios, "variants": variants, "judge": "pinned/large"}
        files = {"trial.json": json.dumps(manifest), "agent.py": "print()"}
        snapshot = upload_archive(actor, team.project, tar_of(files))
        _, setting = _read(actor, team.project, snapshot.digest, Place(""), "start")
        for cell in cast(setting):
            found[name := f"{cell.scenario.id} by {cell.variant.id}"] = cell.keys[0][:16]
            sample = Progress(cell, 1)
            sample.note_answer(Kept("answer", "", {"stopped_by": None, "answer": "Hello"}), setting)
            found |= {f"judging {name}": each.key[:16] for each in sample.hearings}
    assert found == {
        "case by model": "8c5b60e5e1e043f4",
        "judging case by model": "53bf28086ea1397d",
        "case by command": "d1af6b4b417ef1ac",
        "judging case by command": "53bf28086ea1397d",
        "playground by model": "a5a31f4d047507d3",
        "playground by command": "7f16992545749beb",
        "eval by model": "5705767a0ba321bd",
    }
