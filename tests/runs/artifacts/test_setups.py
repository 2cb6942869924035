import json

import pytest

from runs.artifacts.commands import Command, read_printed
from runs.artifacts.problems import InvalidDeclarations
from runs.errors import Refusal
from tests.runs.artifacts.projects import (
    Link,
    agent,
    artf,
    changed_keys,
    covered_paths,
    human,
    keys_of,
    plan_of,
    problems_of,
    runtime,
    toml,
)

WEB = {
    "commands": ["npm ci", ["node", "a b.js"]],
    "cwd": "web",
    "inputs": ["web/package*.json"],
    "path": ["web/node_modules/.bin"],
}
NAMED = runtime(setup=["web"])


def project(declared=NAMED, **setup):
    return {
        "artifactize.toml": f"setup.web = {toml(WEB | setup)}",
        "web/package.json": "{}",
        "web/README.md": "",
        "web/app/index.artf": artf("app", evals={"test": declared, "plain": runtime()}),
    }


def key_of(declared):
    return keys_of(project(declared))["app/test"]


def test_a_setup_joins_only_the_keys_that_name_it():
    files = project()
    assert keys_of(files)["app/plain"] == key_of(runtime())
    assert covered_paths(files, "app/test") == {"web/package.json"}
    for edit in (
        {"web/package.json": "new"},
        {"web/package-lock.json": "added"},
        project(commands=["npm install"]),
        project(path=[]),
        project(secrets=["TOKEN"]),
    ):
        assert changed_keys(files, edit) == {"app/test"}
    assert not changed_keys(files, project(timeout_ms=5) | {"web/README.md": "new"})
    linked = files | {"web/package.json": Link("../real.json"), "real.json": "{}"}
    assert changed_keys(linked, {"real.json": "new"}) == {"app/test"}


def test_another_toolchain_changes_the_key_and_redoes_the_setup():
    scope = plan_of(project(toolchain=["node --version"])).select([])
    [(name, script)] = scope.scripts.items()
    assert (script.cwd, script.setups) == ("web", ())
    old, new = ({name: read_printed(name, output)} for output in (b"v20 \r\n", b"v22\n"))
    assert [a == b for a, b in zip(scope.keys(old), scope.keys(new), strict=True)] == [True, False]
    test = scope.evals[1]
    assert scope.covered(test, old)["toolchain:web"].fingerprint == "v20"
    assert scope.command(test, old).setups != scope.command(test, new).setups
    assert read_printed(name, b"x" * 999 + b"\0a") != read_printed(name, b"x" * 999 + b"\0b")
    with pytest.raises(Refusal, match="printed nothing"):
        read_printed(name, b"\n")


def test_a_command_carries_its_surroundings_through_json():
    shared = {"setup": ["web"], "cache": ["target"], "runs_on": "mac"}
    scope = plan_of(
        project(runtime(secrets=["TOKEN"], runs_on="gpu") | shared, toolchain=["v"])
    ).select([])
    command = scope.command(scope.evals[1], {"web@gpu: v": "20"})
    assert command.setups[0].toolchain == (("web@gpu: v", scope.scripts["web@gpu: v"], "20"),)
    assert command[5:] == (("web/app/target",), ("TOKEN",), "gpu")
    assert [line[-1] for line in command.setups[0].commands] == ["npm ci", "node 'a b.js'"]
    assert Command.from_json(json.loads(json.dumps(command))) == command
    assert Command.from_json([[["true", None]], "", [], 5]) == Command((("true", None),), "", (), 5)


def test_a_toolchain_is_asked_once_for_each_label():
    evals = {label: runtime(setup=["web"], runs_on=label) for label in ("linux", "mac")}
    files = project(toolchain=["v"]) | {"web/app/index.artf": artf("app", evals=evals)}
    assert [each.runs_on for each in plan_of(files).select([]).scripts.values()] == [*evals]
    old, new = (keys_of(files, **{"web@linux: v": "1", "web@mac: v": mac}) for mac in "12")
    assert [each for each in old if old[each] != new[each]] == ["app/mac"]


def test_unreadable_settings_are_not_also_blamed_on_the_evals():
    [problem] = problems_of(project() | {"artifactize.toml": "[setup.web"})
    assert problem.file == "artifactize.toml"


def policy(**keys):
    return human(profile={"kind": "human", **keys})


def test_surroundings_and_policy_are_in_the_key_unless_they_are_the_default():
    different = [
        *(runtime(), NAMED, runtime(cache=["a"]), runtime(secrets=["A"])),
        *(runtime(runs_on="mac"), runtime(runs_on="linux")),
        *(agent(), agent(setup=["web"]), agent(secrets=["A"])),
        *(human(), policy(approvals=2), policy(reviewers=["a"]), policy(reviewers=["a", "@b c"])),
    ]
    assert len(set(map(key_of, different))) == len(different)
    assert key_of(runtime(setup=[], cache=[], secrets=[])) == key_of(runtime())
    assert key_of(policy(approvals=1)) == key_of(human())
    assert key_of(policy(reviewers=["a", "b"])) == key_of(policy(reviewers=["b", "a"]))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (project(runtime(setup=["wbe"])), r'profile.setup: .*Did you mean "web"'),
        (project(runtime() | {"setup": ["x"]}), r"evals.test.setup: artifactize.toml has no"),
        (project(inputs=["web/pakage.json"]), r"toml:1: setup.web.inputs\[0\]: No file matches"),
        (project(cwd="site", path=[]), r'setup.web.cwd: "site" is not in the Snapshot'),
        (project(path=["node_modules/.bin"]), 'Did you mean "web/node_modules/.bin"'),
        (project(commands="npm ci"), "Expected an array"),
        (project(commands=[]), "at least one"),
        (project(commands=[1]), "A command is a string"),
        (project(secrets=["ARTIFACTIZE_X"]), "set by the worker"),
        (project(runtime(secrets=["A"], env={"A": ""})), "also in secrets"),
        (project(runtime(cache=["../x"])), "relative path"),
        (project(runtime(cache=["a", "a/b"])), "within another"),
        (project(runtime(cwd="web", cache=["app"])), "folder that git ignores"),
        (project(runtime(cache=["up/x"])) | {"web/app/up": Link("..")}, "link on the way"),
        (project(agent(cache=["x"])), "Only a runtime eval"),
        (project(human(setup=["web"])), "A sign-off does not"),
        (project(policy(reviewers=[])), "at least one"),
        (project(policy(reviewers=["a, b"])), "not one username"),
        (project(policy(reviewers=["a"], approvals=2)), "another person's"),
        (project(policy(approvals=0)), "between 1 and 64"),
        (project(human(approvals=2)), "belongs in a human profile"),
        (project() | {"artifactize.toml": Link("web/README.md")}, "regular file"),
    ],
)
def test_mistakes_are_named(files, message):
    def prepare():
        scope = plan_of(files).select([])
        scope.command(scope.evals[1], {})

    with pytest.raises(InvalidDeclarations, match=message):
        prepare()
