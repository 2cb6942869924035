"""Tools reach what the Key covers, and nothing else."""

from functools import cache

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from runs.agents.tools.commands import covered_tree
from runs.agents.tools.kit import Kit
from runs.agents.tools.reach import Reach
from runs.artifacts.problems import InvalidDeclarations
from tests.runs.agents.review.reviews import Case, builtins, declared, reviewed
from tests.runs.artifacts.projects import Executable, Link

OPEN = builtins("read", "list", "glob", "grep", "view_image", "graph")
SECTION = {"section": {"builtin": "section", "args": ["a.md"]}}
CHECK = {
    "check": {
        "description": "Check.",
        "protocol": "json",
        "command": "../bin/check",
        "args": ["{lib}/l.md", "{artifactPath}/loose"],
        "execution_paths": ["rules"],
    }
}


def project(tools):
    return {
        "app/index.artf": reviewed(
            instruction="Use {lib} and {alias}.",
            tools=tools,
            parts=["listed"],
            fingerprint={"ignore": ["*.log"]},
        ),
        "app/a.md": "# A\nown",
        "app/sub/b.md": "own",
        "app/SECRET.log": "SECRET",
        "app/near": Link("sub/b.md"),
        "app/folder": Link("sub"),
        "app/ignored": Link("x.log"),
        "app/x.log": "SECRET",
        "app/out": Link("../other"),
        "app/up": Link(".."),
        "app/loop": Link("loop"),
        "app/loose": Link("../data/d.md"),
        "app/core/index.artf": declared("core"),
        "app/core/c.md": "nested",
        "listed/index.artf": declared("listed"),
        "listed/p.md": "listed",
        "lib/index.artf": declared("lib", fingerprint={"files": ["l.md"]}),
        "lib/l.md": "input",
        "lib/m.md": "SECRET",
        "alias.md.artf": declared("alias"),
        "alias.md": Link("data/real.md"),
        "data/real.md": "behind a link",
        "data/d.md": "named by an argument",
        "data/m.md": "SECRET",
        "bin/check": Executable("#!/bin/sh"),
        "bin/m.md": "SECRET",
        "rules/r.md": "rule",
        "other/index.artf": declared("SECRET"),
        "other/m.md": "SECRET",
        "m.md": "SECRET",
    }


@cache
def everything():
    return Case(project(OPEN | SECTION))


def test_a_whole_reaches_its_parts_wherever_they_lie():
    case = everything()
    assert case.data("read_app", path="core/c.md") == ["1|nested"]
    assert case.data("read_app", path="../listed/p.md") == ["1|listed"]
    assert "../listed/" in case.data("list_app")
    assert case.data("grep_app", pattern="listed") == ["../listed/p.md:1|listed"]


def test_links_are_followed_within_covered_files():
    case = everything()
    assert case.data("read_app", path="near") == case.data("read_app", path="folder/b.md")
    assert case.data("list_app", path="folder") == ["folder/b.md (3 bytes)"]
    assert case.data("read_alias") == ["1|behind a link"]
    for path in ("ignored", "out/m.md", "loop", "up/lib/l.md"):
        assert "leads to no file of app" in case.error("read_app", path=path)


def test_an_uncovered_file_cannot_be_told_from_an_absent_one():
    without = Case({path: c for path, c in project(OPEN | SECTION).items() if c != "SECRET"})
    for path in ("x.log", "../other/m.md", "../m.md", "../other"):
        assert everything().error("read_app", path=path) == without.error("read_app", path=path)
    assert everything().opening == without.opening


steps = st.sampled_from(
    ["", ".", "..", "..", "out", "up", "loop", "ignored", "folder", "m.md", "x.log", "index.artf"]
) | st.sampled_from(["../app", "../lib", "../other", "../data", "../bin"])
paths = st.lists(steps, max_size=4).map("/".join)
patterns = st.sampled_from(["", ".", "S", "**", "../**", "**/*", "*.log"]) | st.text(
    "*?[]{}()\\|,!^$.+-/a\n\0é", max_size=8
)
junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
SENSIBLE = {"path": paths, "pattern": patterns, "glob": patterns, "heading": st.just("A")}


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.data())
def test_no_call_raises_or_shows_anything_of_an_uncovered_file(data):
    case = everything()
    tool = data.draw(st.sampled_from(case.review.tools))
    fields = tool.schema["properties"]
    arguments = {name: data.draw(SENSIBLE[name]) for name in fields if name in SENSIBLE}
    arguments |= data.draw(st.dictionaries(st.sampled_from(sorted(fields)), junk, max_size=1))
    for part in case.call(tool.name, **arguments).parts:
        assert b"SECRET" not in part.encode()


def reachable(case):
    """All that its built-ins would show, and the tree that its commands would run in."""
    reach = Reach(Kit.from_json(case.brief), case.inputs, case.store)
    shown = [
        case.call(f"grep_{name}", pattern="", path=path)
        for name in ("app", "lib", "alias")
        for path in (".", "..", "up", "out")
    ]
    return shown, case.opening, covered_tree(reach)[0]


FILES = project(OPEN | CHECK)
edits = st.dictionaries(
    st.sampled_from(
        [path for path in FILES if not path.endswith(".artf")]
        + ["app/new", "app/new.log", "lib/new", "rules/new", "listed/new", "data/new"]
    ),
    st.sampled_from(["edited", Executable("rule"), Link("m.md"), Link("a.md")]),
    min_size=1,
    max_size=2,
)


@cache
def unedited():
    case = Case(FILES)
    return case.key, reachable(case)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(edits)
def test_the_key_changes_exactly_when_what_tools_reach_does(edit):
    key, reached = unedited()
    try:
        case = Case(FILES | edit)
    except InvalidDeclarations:  # A path that the tool names now leads nowhere.
        reject()
    assert (case.key == key) == (reachable(case) == reached)


@pytest.mark.parametrize("path", ["bin/check", "rules/r.md", "rules/new", "data/d.md"])
def test_the_key_covers_what_a_command_tool_needs(path):
    assert Case(FILES | {path: "edited"}).key != unedited()[0]


def test_the_key_covers_the_program_of_a_help_tool():
    files = {
        "app/index.artf": reviewed(tools={"h": {"builtin": "help", "args": ["../bin/cli"]}}),
        "bin/cli": Executable("one"),
    }
    assert Case(files).key != Case(files | {"bin/cli": Executable("two")}).key


def test_the_key_knows_which_input_a_linked_target_leads_into():
    def case(first, second):
        return Case(
            {
                "a.md.artf": reviewed(instruction="See {one} and {two}."),
                "a.md": Link("x/f"),
                f"{first}/index.artf": declared("one"),
                f"{first}/f": "one",
                f"{second}/index.artf": declared("two"),
                f"{second}/f": "two",
            }
        )

    before, swapped = case("x", "y"), case("y", "x")
    assert (before.data("read_app"), swapped.data("read_app")) == (["1|one"], ["1|two"])
    assert before.key != swapped.key
