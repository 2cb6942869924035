import subprocess
import sys

import pytest

from runs.agents.review.brief import runs_commands
from runs.artifacts.problems import InvalidDeclarations
from tests.runs.agents.review.reviews import Case, builtins, declared, reviewed

COMMAND = {"description": "T.", "protocol": "json", "command": "true"}


def test_the_target_and_its_inputs_bring_their_tools_or_the_default_four():
    case = Case(
        {
            "app/index.artf": reviewed(instruction="See {lib}."),
            "app/core/index.artf": declared("core", {"t": COMMAND}),
            "lib/index.artf": declared("lib", builtins("grep")),
        }
    )
    assert list(case.tools) == ["read_app", "list_app", "glob_app", "grep_app", "grep_lib"]
    assert not runs_commands(case.brief)


@pytest.mark.parametrize("tool", [COMMAND, {"builtin": "help", "args": ["git"]}])
def test_an_inputs_command_or_help_tool_runs_commands(tool):
    files = {
        "app/index.artf": reviewed(instruction="See {lib}."),
        "lib/index.artf": declared("lib", {"t": tool}),
    }
    assert runs_commands(Case(files).brief)


def test_long_names_are_shortened_and_stay_apart():
    one, two = "a" * 63 + "1", "a" * 63 + "2"
    files = {
        "one/index.artf": reviewed(one, f"See {{{two}}}."),
        "two/index.artf": declared(two),
        "two/f": "second",
    }
    case = Case(files, f"{one}/review")
    assert [len(name) for name in case.tools] == [64] * 8
    assert case.data(list(case.tools)[4], path="f") == ["1|second"]


@pytest.mark.parametrize(
    ("tools", "key", "message"),
    [
        ({"read_the": {"builtin": "read"}}, "evals.review", "both be called read_the_app"),
        ({"t": COMMAND | {"session": "s"}}, "t.session", "Sessions are not run"),
        ({"t": COMMAND | {"args": ["{other}/f"]}}, "t.args", "Write {other} in that eval's"),
        ({"t": COMMAND | {"args": ["{app}/a.log"]}}, "t", 'cannot reach "app/a.log"'),
        ({"t": COMMAND | {"args": ["see {app}"]}}, "t.args[0]", "among other text"),
        ({"t": COMMAND | {"execution_paths": ["gone"]}}, "t", '"gone" is not in the Snapshot'),
        ({"t": COMMAND | {"command": "./gone"}}, "t", '"app/gone" is not in the Snapshot'),
        ({"t": COMMAND | {"command": "../../x"}}, "t.command", "not a file within the project"),
        ({"t": COMMAND | {"protocol": "plain", "args": ["{x}"]}}, "t.args[0]", "not in input_"),
        ({"t": {"builtin": "read", "args": ["a.log"]}}, "t", 'cannot reach "app/a.log"'),
        ({"t": {"builtin": "read", "args": ["../input/f"]}}, "t", 'cannot reach "input/f"'),
        ({"t": {"builtin": "list", "args": ["{other}"]}}, "t.args", "does not cover other"),
        ({f"t{n}": {"builtin": "read"} for n in range(124)}, "evals.review", "129 tools"),
    ],
)
def test_tools_that_cannot_work_are_refused_before_any_call(tools, key, message):
    step = {"command": "true"}
    views = {"agent_tools": tools, "agent_sessions": {"s": {"start": step, "stop": step}}}
    files = {
        "app/index.artf": reviewed(
            instruction="See {the_app}.", views=views, fingerprint={"ignore": ["*.log"]}
        ),
        "app/a.log": "",
        "input/index.artf": declared("the_app"),
        "input/f": "",
        "other/index.artf": declared("other"),
        "other/f": "",
    }
    with pytest.raises(InvalidDeclarations) as refusal:
        Case(files)
    [problem] = refusal.value.problems
    assert (problem.file, problem.key.removeprefix("views.agent_tools.")) == ("app/index.artf", key)
    assert message in problem.message


def test_no_tool_takes_the_name_of_the_answer():
    files = {"index.artf": reviewed("verdict", tools={"submit": {"builtin": "read"}})}
    with pytest.raises(InvalidDeclarations, match="both be called submit_verdict"):
        Case(files, "verdict/review")


def test_making_a_brief_loads_no_heavy_library():
    code = "import sys, runs.agents.review.brief; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"django", "jsonschema", "markdown_it", "re2", "httpx"} & set(loaded)
