import pytest

from runs.artifacts.model import AgentProfile, RuntimeProfile
from runs.artifacts.problems import InvalidDeclarations
from runs.artifacts.settings import read_settings
from tests.runs.artifacts.projects import (
    agent,
    artf,
    human,
    keys_of,
    plan_of,
    problems_of,
    runtime,
)

DOCS = """\
name = "docs"

[evals.tone]
title = "Le ton est agréable"
profile = { kind = "human" }
payload.instruction = '''
Read the pages.
Say whether they are kind.'''
"""


def with_eval(declared):
    return artf("a", evals={"e": declared})


def with_tool(group, **tool):
    return artf("a", views={group: {"t": tool}})


def test_a_runtime_eval_needs_only_a_command():
    text = 'name = "a"\nevals.lint.profile = { kind = "runtime", command = "ruff" }'
    lint = plan_of({"index.artf": text}).evals["a/lint"]
    assert (lint.title, lint.instruction, lint.payload) == ("lint", "", {})
    assert lint.profile == RuntimeProfile("ruff", (), timeout_ms=600_000)


def test_an_agent_profile_is_read_with_its_defaults():
    plan = plan_of({"index.artf": with_eval(agent(reasoning="low", max_tokens=1e3))})
    assert plan.evals["a/e"].profile == AgentProfile("openai", "small", "low", 240_000, 1000, None)


def test_any_tag_can_be_a_mutex():
    plan = plan_of({"index.artf": with_eval(runtime() | {"mutex": ["db:main", "gpu"]})})
    assert plan.evals["a/e"].mutex == ("db:main", "gpu")


def test_a_file_saved_on_windows_gives_the_same_keys():
    saved = DOCS.replace("\n", "\r\n").encode("utf-8-sig")
    assert keys_of({"index.artf": saved}) == keys_of({"index.artf": DOCS})


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("utf-16-le", 4), ("cp1252", 4)])
def test_another_encoding_is_named_as_the_cause(encoding, line):
    [problem] = problems_of({"index.artf": DOCS.encode(encoding)})
    assert problem.line == line
    assert "Save it as UTF-8, not as UTF-16" in problem.message


def test_every_problem_is_reported_at_once_with_its_place():
    files = {
        "api/index.artf": (
            'name = "api"\n'
            "[evals.test]\n"
            'titel = "Tests pass"\n'
            "[evals.test.profile]\n"
            'kind = "runtime"\n'
            'command = "pytest"\n'
            "args = [\n"
            '  "-q",\n'
            '  "{Libs}/src",\n'
            "]\n"
        ),
        "lib/index.artf": 'name = "lib"\n\nbasis = "yes"\n',
    }
    with pytest.raises(InvalidDeclarations) as refusal:
        plan_of(files)
    assert refusal.value.detail.splitlines() == [
        'api/index.artf:3: evals.test.titel: Unknown key. Did you mean "title"?',
        'api/index.artf:9: evals.test.profile.args[1]: No Artifact is named "Libs". '
        'Did you mean "lib"?',
        "lib/index.artf:3: basis: Expected true or false, not a string.",
    ]
    assert refusal.value.extra()["problems"][2] == {
        "file": "lib/index.artf",
        "line": 3,
        "key": "basis",
        "message": "Expected true or false, not a string.",
        "missing": None,
    }


def test_a_syntax_error_does_not_spread_to_references_to_its_artifact():
    files = {"a/index.artf": with_eval(human("See {b}.")), "b/index.artf": 'name = "b"\nbasis ='}
    [problem] = problems_of(files)
    assert (problem.file, problem.line) == ("b/index.artf", 2)
    assert "not valid TOML" in problem.message


@pytest.mark.parametrize(
    ("text", "key", "said"),
    [
        ("basis = true", "name", "required"),
        (artf("no spaces"), "name", "not a valid name"),
        (artf("a", tags=["x", "x"]), "tags", "more than once"),
        (artf("a", tags=list(map(str, range(65)))), "tags", "at most 64"),
        (artf("a", parts=[]), "parts", "at least one"),
        (artf("a", basis=True, evals={"e": runtime()}), "basis", "without review"),
        (artf("a", fingerprint=True), "fingerprint", "by default"),
        (artf("a", fingerprint={"files": ["./src/"]}), "fingerprint.files[0]", 'mean "src"?'),
        (artf("a", fingerprint={"files": ["../x"]}), "fingerprint.files[0]", "relative path"),
        (artf("a", fingerprint={"ignore": ["!x"]}), "fingerprint.ignore[0]", "cannot start"),
        (artf("a", fingerprint={"ignore": ["x\\"]}), "fingerprint.ignore[0]", "not a valid"),
        (
            artf("a", fingerprint={"script": {"command": "date"}, "ignore": ["x"]}),
            "fingerprint.ignore",
            "not both",
        ),
        (artf("a", evals=[runtime()]), "evals", "[evals.NAME]"),
        (artf("a", evals={"a b": runtime()}), 'evals."a b"', "not a valid name"),
        (artf("a", review_policy={}), "review_policy", "earlier format"),
        (with_eval({}), "evals.e.profile", "required"),
        (with_eval({"profile": {"kind": "runtim"}}), "evals.e.profile.kind", 'mean "runtime"?'),
        (with_eval(runtime(command=" ")), "evals.e.profile.command", "blank"),
        (with_eval(runtime(timeout_ms=0)), "evals.e.profile.timeout_ms", "between 1 and"),
        (with_eval(runtime(timeout_ms=True)), "evals.e.profile.timeout_ms", "whole number"),
        (with_eval(runtime(timeout_ms=1.5)), "evals.e.profile.timeout_ms", "whole number"),
        (with_eval(runtime(cwd="/tmp")), "evals.e.profile.cwd", "relative path"),
        (with_eval(runtime(env={"CI": 1})), "evals.e.profile.env.CI", "Expected a string"),
        (with_eval(runtime(env={"A=B": ""})), 'evals.e.profile.env."A=B"', "variable's name"),
        (with_eval(human(mutex=["db"])), "evals.e.mutex", "Only runtime, agent and converge"),
        (with_eval(human(payload={})), "evals.e.payload.instruction", "required"),
        (
            with_eval(agent() | {"profile_variants": {"v": {"kind": "human"}}}),
            "evals.e.profile_variants.v.kind",
            '"agent"',
        ),
        (
            with_eval(human(gate="blocking")),
            "evals.e.gate",
            "gate was removed in 0.16.0; remove it. A Human sign-off never holds up other evals.",
        ),
        (with_tool("agent_tools", builtin="raed"), "views.agent_tools.t.builtin", 'mean "read"?'),
        (with_tool("human_tools", builtin="open"), "views.human_tools.t.args", "takes 1 args"),
        (
            with_tool("human_tools", builtin="open", args=["{b}/x"]),
            "views.human_tools.t.args[0]",
            "No Artifact",
        ),
        (
            with_tool("agent_tools", description="d", command="c", protocol="json", session="s"),
            "views.agent_tools.t.session",
            "not in views.agent_sessions",
        ),
    ],
)
def test_a_wrong_value_is_blamed_on_its_key(text, key, said):
    [problem] = problems_of({"index.artf": text})
    assert problem.key == key
    assert said in problem.message


@pytest.mark.parametrize(
    ("value", "said"),
    [
        pytest.param("[" * 100_000, "nest 32 deep", id="arrays"),
        pytest.param("{a=" * 100_000, "nest 32 deep", id="tables"),
        pytest.param("{" + "a." * 200_000 + "a=1}", "nest 32 deep", id="dotted key"),
        pytest.param("9" * 50_000, "64 bits", id="decimal"),
        pytest.param("0x" + "f" * 50_000, "64 bits", id="hexadecimal"),
        ("1e999", "finite"),
        ("nan", "finite"),
        ("1979-05-27", "Dates and times"),
        ("07:32:00", "Dates and times"),
        ('"\\u0000"', "NUL"),
        ('{ "\\u0000" = 1 }', "NUL"),
        ('"\0"', "NUL"),
        ('"\\ud800"', "not valid TOML"),
    ],
)
def test_a_value_that_cannot_be_stored_is_a_problem(value, said):
    [problem] = problems_of({"index.artf": f"{DOCS}payload.extra = {value}\n"})
    assert problem.line == 9
    assert said in problem.message
    assert str(problem).isprintable()


def test_braces_in_a_plain_tool_name_its_inputs_and_no_artifact():
    tool = {"description": "Search", "command": "grep", "args": ["{word}"], "protocol": "plain"}
    plan = plan_of({"index.artf": with_tool("agent_tools", **tool)})
    assert plan.artifacts["a"].views == {"agent_tools": {"t": tool}}


def test_settings_may_name_the_project():
    assert read_settings(b'\xef\xbb\xbfproject = "shop"\r\n').project == "shop"
    assert read_settings(b"").project is None


def test_a_misspelt_setting_is_refused():
    with pytest.raises(InvalidDeclarations, match=r'toml:2: projet: .* mean "project"'):
        read_settings(b'\nprojet = "shop"')
