import json

import pytest

from runs.artifacts.commands import Command, read_fingerprint
from runs.artifacts.problems import InvalidDeclarations
from runs.artifacts.references import references
from runs.errors import Refusal
from tests.runs.artifacts.projects import Link, artf, plan_of, problems_of, runtime

AROUND = {
    "lib/index.artf": artf("lib"),
    "lib/notes.md": "",
    "lib/notes.md.artf": artf("notes"),
    "lib/core/index.artf": artf("core"),
    "lib/core/x.py": "",
    "lib/text.artf": artf("text", select=["notes.md"]),
    "app/loop": Link("loop"),
    "app/vendor": Link("../lib"),
}


def project(declared):
    return {**AROUND, "app/index.artf": artf("app", evals={"e": declared})}


def command_of(declared):
    scope = plan_of(project(declared)).select(["app"])
    return scope.command(scope.evals[0], {})


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("{a} and {b-2}/x", ["a", "b-2"]),
        ("{{a}} ${a} \\{a} { a } {} {a.b}", []),
        ("\\\\{a}", ["a"]),
        ('{"k": "}", "v": {a}} {b}', ["b"]),
        ("don't skip {a}, it's {b}", ["a", "b"]),
        ("an open { hides no {a}", ["a"]),
        ("{ isn't closed, {a}", ["a"]),
        pytest.param("{" * 100_000 + "{a}", ["a"], id="many unclosed"),
    ],
)
def test_only_a_bare_name_in_braces_is_a_reference(text, names):
    assert [reference.name for reference in references(text)] == names


def test_references_become_locations_in_the_workspace():
    args = "-q", "{lib}", "--in={core}/x.py", "{notes}", "{text}/notes.md", "${HOME}"
    command = command_of(runtime(*args, command="check"))
    assert command.cwd == "app"
    assert command.arguments("/w") == [
        *("check", "-q", "/w/lib", "--in=/w/lib/core/x.py"),
        *("/w/lib/notes.md", "/w/lib/notes.md", "${HOME}"),
    ]


def test_a_relative_command_is_found_from_the_working_folder():
    assert command_of(runtime(command="../lib/core/x.py")).arguments("/w") == ["/w/lib/core/x.py"]
    command = command_of(runtime(command="./lib/notes.md", cwd=".", env={"CI": "1"}, timeout_ms=5))
    assert command == Command((("", "lib/notes.md"),), "", (("CI", "1"),), 5)


def test_a_command_survives_json():
    command = Command((("ls", None), ("--in=", ""), ("", "a b")), "", (), 1)
    restored = Command(*json.loads(json.dumps(command)))
    assert restored.arguments("/w") == ["ls", "--in=/w", "/w/a b"]


@pytest.mark.parametrize(
    ("argument", "inputs"),
    [
        ("{app}/anything", ()),
        ("{lib}", ("lib",)),
        ("{lib}/core/x.py", ("core", "lib")),
        ("{lib}/notes.md", ("lib", "notes")),
    ],
)
def test_a_path_that_enters_a_nested_artifact_makes_it_an_input(argument, inputs):
    assert plan_of(project(runtime(argument))).evals["app/e"].inputs == inputs


@pytest.mark.parametrize(
    ("declared", "said"),
    [
        (runtime("{lib}:{core}"), "among other text"),
        (runtime("-I{lib}"), "among other text"),
        (runtime("{lib}.txt"), "among other text"),
        (runtime("{lib}/"), "relative path"),
        (runtime("{lib}/../app"), "relative path"),
        (runtime("{notes}/x"), "is a file"),
        (runtime("{text}/core/x.py"), "not in the select of text"),
        (runtime(command="../../x"), "not a file within the project"),
        (runtime(command="{lib}/x"), "never substituted"),
    ],
)
def test_a_reference_that_cannot_become_a_path_is_a_problem(declared, said):
    [problem] = problems_of(project(declared))
    assert said in problem.message


@pytest.mark.parametrize(
    ("declared", "key", "missing"),
    [
        (runtime("-q", "{lib}/gone"), "args[1]", "lib/gone"),
        (runtime("{app}/vendor/gone"), "args[0]", "lib/gone"),
        (runtime(command="./gone"), "command", "app/gone"),
        (runtime(cwd="gone"), "cwd", "gone"),
        (runtime(cwd="lib/notes.md"), "cwd", None),
        (runtime("{app}/loop"), "args[0]", None),
    ],
)
def test_a_command_is_refused_if_the_snapshot_lacks_what_it_names(declared, key, missing):
    scope = plan_of(project(declared)).select(["app"])
    with pytest.raises(InvalidDeclarations) as refusal:
        scope.command(scope.evals[0], {})
    [problem] = refusal.value.problems
    assert (problem.key, problem.missing) == (f"evals.e.profile.{key}", missing)


@pytest.mark.parametrize("stdout", [b"v1.2:a_b-c", b"v1.2:a_b-c\n", b"v1.2:a_b-c\r\n"])
def test_a_script_prints_one_line(stdout):
    assert read_fingerprint(stdout) == "v1.2:a_b-c"


@pytest.mark.parametrize("stdout", [b"", b"\n", b"a b", b"a\n\n", b"a" * 129, b"\xff"])
def test_any_other_output_is_refused(stdout):
    with pytest.raises(Refusal, match="must print one line"):
        read_fingerprint(stdout)
