import pytest

from runs.artifacts.outline import outline
from runs.artifacts.plan import Planner
from runs.errors import LimitExceeded
from runs.trees.limits import Limits
from tests.runs.artifacts.projects import Link, Store, artf, checked, plan_of, problems_of

SITE = {
    ".artf": artf("graph", basis=True),
    "site/index.artf": artf("site", parts=["theme"]),
    "site/prose.artf": artf("prose", select=["pages"]),
    "site/pages/à propos.md": "",
    "site/pages/à propos.md.artf": checked("about", "{theme}"),
    "site/deep/blog/index.artf": artf("blog"),
    "theme/index.artf": artf("theme"),
}

LONG_TAG = f'\n[evals.e]\nprofile = {{kind = "runtime", command = "x"}}\nmutex = ["{"a:" * 101}"]\n'


def test_a_declaration_s_file_name_decides_its_kind():
    assert {a.name: (a.kind, a.path, a.folder) for a in plan_of(SITE).artifacts.values()} == {
        "graph": ("graph", "", ""),
        "site": ("folder", "site", "site"),
        "prose": ("aspect", "site", "site"),
        "about": ("file", "site/pages/à propos.md", "site/pages"),
        "blog": ("folder", "site/deep/blog", "site/deep/blog"),
        "theme": ("folder", "theme", "theme"),
    }


def test_parts_are_what_is_nested_and_what_is_listed():
    assert plan_of(SITE).artifacts["site"].parts == ("about", "blog", "prose", "theme")


def test_the_outline_has_an_edge_for_each_part_and_input():
    edges = [tuple(edge.values()) for edge in outline(plan_of(SITE))["edges"]]
    assert edges == [
        *[("site", part, "part", None) for part in ("about", "blog", "prose", "theme")],
        ("about", "theme", "input", "about/check"),
    ]


@pytest.mark.parametrize(
    ("patterns", "found"),
    [
        ("", {"root", "fixture", "file"}),
        ("tests/", {"root", "file"}),
        ("\ufefftests/*\r\n", {"root", "file"}),
        ("*.artf", {"root", "fixture"}),
        ("*\n!*/\n!*.artf", {"root", "fixture", "file"}),
    ],
)
def test_artfignore_hides_folders_and_sidecars(patterns, found):
    files = {
        ".artfignore": patterns,
        "index.artf": artf("root"),
        "x": "",
        "x.artf": artf("file"),
        "tests/data/deep/index.artf": artf("fixture"),
        "web/node_modules/dep/index.artf": "broken",
    }
    assert set(plan_of(files).artifacts) == found


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"b/index.artf": artf("a")}, 'a/index.artf already has the name "a"'),
        ({"b/index.artf": Link("../a/index.artf")}, "not a link"),
        ({"b.artf/x": ""}, "not a folder"),
        ({"b/.artf": artf("b")}, "Only the project's root"),
        ({"a/index.artf.artf": artf("b")}, "Remove one .artf"),
        ({"b/artifactize.json": "{}"}, "earlier format"),
        ({"b/INDEX.ARTF": artf("b")}, "Rename this file to index.artf"),
        ({"b/x.md.artf.txt": artf("b")}, "Rename this file to x.md.artf"),
        ({"a/._index.artf": "litter", "a/.#index.artf": Link("gone"), "b/index.artf": ""}, "name"),
        ({"b/index.artf": artf("b") + LONG_TAG}, "200 characters at most"),
        ({".artifactizeignore": ""}, "Rename this file to .artfignore"),
        ({".artfignore": "x\n!"}, '.artfignore:2: "!" is not a valid'),
        ({"a.artf": artf("b")}, "Move this file into it, as index.artf"),
        ({"x": "", "x.artf": artf("b", select=["x"])}, "Rename the aspect's file"),
        ({"b/x": "", "b/index.artf": artf("b", select=["x"])}, "Only an aspect has select"),
        ({".artf": artf("b", parts=["a"])}, "stands for the graph"),
        ({"b/index.artf": artf("b", parts=["b"])}, "cannot be its own part: b."),
        ({"a/b/index.artf": artf("b", parts=["a"])}, "cannot be its own part: a, b."),
        ({"b/index.artf": artf("b", parts=["c"])}, 'No Artifact is named "c"'),
        ({"l": Link("a"), "b.artf": artf("b", select=["l/x"])}, 'behind the link "l"'),
        (
            {"x": "", "y": "", "x.artf": artf("b", fingerprint={"files": ["y"]})},
            "not within this file Artifact",
        ),
    ],
)
def test_a_misplaced_declaration_says_what_to_do(files, said):
    [problem] = problems_of({"a/index.artf": artf("a"), **files})
    assert said in str(problem)


def test_a_project_without_artifacts_is_refused():
    [problem] = problems_of({"README.md": ""})
    assert "declares no Artifact" in problem.message


@pytest.mark.parametrize(
    "declaration",
    [
        {"d/logo.svg.artf": artf("a")},
        {"d/art.artf": artf("a", select=["logo.svg"])},
        {"d/index.artf": artf("a", fingerprint={"files": ["logo.svg"]})},
        {
            "d/index.artf": artf(
                "a", fingerprint={"script": {"command": "c", "files": ["logo.svg"]}}
            )
        },
    ],
)
def test_a_path_that_the_snapshot_lacks_is_carried_by_its_problem(declaration):
    [problem] = problems_of({**declaration, "d/Logo.svg": ""})
    assert problem.missing == "d/logo.svg"
    assert problem.message.endswith('Did you mean "Logo.svg"?')


@pytest.mark.parametrize("limit", ["artifacts", "declaration_bytes"])
def test_a_limit_is_refused_before_anything_is_read(limit):
    store = Store()
    with pytest.raises(LimitExceeded, match=f"limit {limit}:"):
        Planner(store, Limits(**{limit: 5})).plan(store.add(SITE))
    assert store.blob_reads == []
