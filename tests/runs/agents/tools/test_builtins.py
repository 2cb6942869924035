import json

import pytest

from runs.agents.conversation import Image
from runs.agents.tools import finding
from tests.runs.agents.review.reviews import Case, builtins, declared, reviewed
from tests.runs.artifacts.projects import Link, checked
from tests.support.agent_tools import diagram

GUIDE = """\
# Guide
intro
## Install
```sh
# not a heading
```
### Linux
apt

Usage
-----
run
"""


def app(files, **keys):
    return Case({"app/index.artf": reviewed(**keys)} | {f"app/{p}": c for p, c in files.items()})


def test_read_numbers_lines_and_says_where_to_go_on():
    case = app({"a.txt": "one\ntwo\r\nthree\x0cfour\n"})
    assert case.data("read_app", path="a.txt") == ["1|one", "2|two\r", "3|three\x0cfour"]
    assert case.data("read_app", path="./a.txt", offset=2.0, limit=1, column=None) == ["2|two\r"]
    assert "continue with offset=3" in case.text("read_app", path="a.txt", limit=2)
    assert "end of the file" in case.text("read_app", path="a.txt", offset=3)
    assert "ends at line 3" in case.error("read_app", path="a.txt", offset=4)


def test_a_line_longer_than_a_page_is_read_in_pieces_that_lose_nothing():
    line = "".join(f"é{number}," for number in range(14_000))
    case = app({"a.json": line})
    first = case.data("read_app", path="a.json")[0].removeprefix("1|")
    assert f"offset=1 and column={len(first) + 1}" in case.text("read_app", path="a.json")
    rest = case.data("read_app", path="a.json", column=len(first) + 1)[0].removeprefix("1|")
    assert len(first.encode()) <= 64 * 1024
    assert first + rest == line


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({}, "'path' is a required property"),
        ({"file": "a.txt"}, "arguments of this tool are: column, limit, offset, path"),
        ({"path": "a.txt", "limit": 501}, "limit: 501 is greater than the maximum of 500"),
        ({"path": "a.txt", "offset": float("nan")}, "out of range"),
        ({"path": "x" * 70_000}, "may have 65,536"),
        ({"path": "/a.txt"}, "no leading '/'"),
        ({"path": "app/a.txt"}, "\na.txt\n"),
        ({"path": "sub"}, "is a folder"),
        ({"path": "sub/binary"}, "not UTF-8 text"),
        ({"path": "latin"}, "not UTF-8 text"),
        ({"path": "huge"}, "8,388,608 at most"),
    ],
)
def test_a_bad_read_tells_how_to_do_better(arguments, advice):
    files = {"a.txt": "a", "sub/binary": b"a\0", "latin": b"\xe9"}
    files |= {"huge": b"x" * (8 * 1024 * 1024 + 1)} if arguments.get("path") == "huge" else {}
    assert advice in app(files).error("read_app", **arguments)


def test_an_unknown_tool_is_answered_with_the_nearest_name():
    assert 'Did you mean "read_app"?' in app({}).error("read", path="a")


def test_list_shows_one_level_and_pages():
    case = app({"b.txt": "bb", "a/x": "x", "a/deep/y": "y", "odd\nname": "", "out": Link("../z")})
    assert case.data("list_app") == [
        '"odd\\nname" (0 bytes)',
        "a/",
        "b.txt (2 bytes)",
        "out (link to ../z)",
    ]
    assert case.data("list_app", path="a") == ["a/deep/", "a/x (1 bytes)"]
    assert "Continue with offset=2" in case.text("list_app", offset=1, limit=1)
    assert "only 4 entries" in case.error("list_app", offset=4)


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", ["a.py"]),
        ("**/*.py", ["a.py", "src/b.py", "src/deep/c.py"]),
        ("src/**", ["src/b.py", "src/deep/c.py"]),
        ("./src/*", ["src/b.py"]),
        ("{a.{py,md},src/?.py}", ["a.md", "a.py", "src/b.py"]),
        ("**/[!a-b].py", ["src/deep/c.py"]),
        ("x (1)+\\[.txt", ["x (1)+[.txt"]),
        ("a", []),
    ],
)
def test_glob(pattern, found):
    case = app(dict.fromkeys(["a.py", "a.md", "src/b.py", "src/deep/c.py", "x (1)+[.txt"], "x"))
    assert case.data("glob_app", pattern=pattern) == found


def test_grep_finds_lines_and_owns_up_to_what_it_left_out():
    case = app({"a.md": "Alpha\r\n\nalpha alpha\n", "src/b.py": "alpha", "c.bin": b"alpha\0"})
    assert case.data("grep_app", pattern="alpha") == ["a.md:3|alpha alpha", "src/b.py:1|alpha"]
    assert case.data("grep_app", pattern="^a.*a$", caseInsensitive=True, glob="*.md") == [
        "a.md:1|Alpha",
        "a.md:3|alpha alpha",
    ]
    assert case.data("grep_app", pattern="^$", path="a.md") == ["a.md:2|"]
    assert case.data("grep_app", pattern="a", glob="*.py") == ["src/b.py:1|alpha"]
    assert case.data("grep_app", pattern=r"Alpha\s+alpha") == []
    assert "Binary files not searched: 1." in case.text("grep_app", pattern="zeta")
    assert "first 1 matches" in case.text("grep_app", pattern="alpha", maxResults=1)
    assert "without lookaround" in case.error("grep_app", pattern="(?=a)")


def test_grep_counts_lines_through_a_large_file_and_shows_a_long_line_around_the_match():
    case = app({"a": "filler\n" * 30_000 + "x" * 70_000 + "needle" + "y" * 900 + "\nneedle\n"})
    long, short = case.data("grep_app", pattern="needle")
    assert long == f"a:30001|…{'x' * 100}needle{'y' * 294}…"
    assert short == "a:30002|needle"
    assert "searched in pieces: 1." in case.text("grep_app", pattern="needle")


def test_patterns_that_would_hang_a_backtracking_engine_are_answered():
    case = app({"a" * 200: "a" * 5000 + "!"})
    assert "Matching lines: 0" in case.text("grep_app", pattern="^(a+)+$")
    assert "no files" in case.text("glob_app", pattern="*a" * 40 + "b")
    assert "too complex" in case.error("grep_app", pattern="[ab]{1000}" * 9)


@pytest.mark.parametrize("tool", ["grep_app", "glob_app"])
def test_a_search_past_its_deadline_is_an_error_and_not_an_empty_result(tool, monkeypatch):
    monkeypatch.setattr(finding, "SEARCH_SECONDS", -1)
    assert "took too long" in app({"a": "a"}).error(tool, pattern="b")


def test_section_runs_to_the_next_heading_of_its_level():
    case = app({"g.md": GUIDE}, tools={"part": {"builtin": "section", "args": ["g.md"]}})
    install = case.data("part_app", heading="Install")
    assert (install[0], install[-1]) == ("3|## Install", "9|")
    assert case.data("part_app", heading="## Usage") == ["10|Usage", "11|-----", "12|run"]
    assert "Guide\nInstall\nLinux\nUsage" in case.error("part_app", heading="not a heading")


def test_a_model_cannot_replace_a_fixed_argument():
    tools = {
        "usage": {"builtin": "section", "args": ["{artifactPath}/g.md", "Usage"]},
        "notes": {"builtin": "read", "args": ["sub/n.txt"], "description": "On {artifactName}."},
        "sub": {"builtin": "list", "args": ["sub"]},
    }
    case = app({"g.md": GUIDE, "sub/n.txt": "note"}, tools=tools)
    assert case.data("usage_app", offset=1)[0] == "10|Usage"
    assert case.data("notes_app") == ["1|note"]
    assert case.data("sub_app") == ["sub/n.txt (4 bytes)"]
    assert case.tools["notes_app"].description == "On app."
    assert "'path' was unexpected" in case.error("notes_app", path="g.md")
    assert "'heading' was unexpected" in case.error("usage_app", heading="Guide")


def test_a_file_artifact_is_read_without_a_path():
    case = Case({"docs/a.md.artf": reviewed(), "docs/a.md": "text", "docs/b.md": "other"})
    assert case.data("read_app") == case.data("read_app", path="a.md") == ["1|text"]
    assert case.data("list_app") == ["a.md (4 bytes)"]


def test_view_image_goes_by_content():
    png = diagram()
    files = {
        "a.txt": png,
        "b": b"\xff\xd8\xff\xe0",
        "c": b"RIFF\0\0\0\0WEBPVP8 ",
        "svg.png": "<svg/>",
        "moving.png": png[:33] + b"\0\0\0\x08acTL" + bytes(12) + png[33:],
        "moving.webp": b"RIFF\0\0\0\0WEBPVP8X\0\0\0\0\x02",
    }
    case = app(files, tools=builtins("view_image"))
    for path, kind in {"a.txt": "png", "b": "jpeg", "c": "webp"}.items():
        assert case.call("view_image_app", path=path).parts == [Image(f"image/{kind}", files[path])]
    assert "not a PNG" in case.error("view_image_app", path="svg.png")
    assert "animated" in case.error("view_image_app", path="moving.png")
    assert "animated" in case.error("view_image_app", path="moving.webp")


def graph_of(case, tool):
    return [json.loads(line.partition("|")[2]) for line in case.data(tool)]


def test_graph_shows_the_project_only_to_an_eval_that_names_the_graph():
    files = {
        ".artf": declared("project"),
        "app/index.artf": reviewed(tools=builtins("graph")),
        "app/core/index.artf": checked("core"),
        "other/index.artf": checked("other"),
    }
    assert graph_of(Case(files), "graph_app") == [
        {"name": "app", "kind": "folder", "parts": {"core": "core"}},
        {"name": "core", "kind": "folder", "parts": {}},
    ]
    whole = Case(files | {"app/index.artf": reviewed(instruction="See {project}.")})
    records = graph_of(whole, "graph_project")
    assert {"other", "other/check"} < {each.get("name", each.get("id")) for each in records}
