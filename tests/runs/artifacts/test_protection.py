import pytest

from runs.artifacts.model import PROTECTED_CRITERIA
from tests.runs.artifacts.projects import Link, artf, checked, covered_paths, plan_of, runtime

QUICK = {"quick": runtime("-q")["profile"]}
PROTECT = 'protect = ["conftest.py", ".github/workflows/*.yml", "*/lint.cfg"]'


def app_with(**keys):
    return artf("app", evals={"test": runtime() | {"profile_variants": QUICK} | keys})


FILES = {
    "artifactize.toml": PROTECT,
    "app/index.artf": app_with(),
    "app/main.py": "",
    "app/conftest.py": "",
    "lib/index.artf": checked("lib", fingerprint={"script": {"command": "./version"}}),
    "lib/version": "",
    ".github/workflows/ci.yml": "",
}


def key_of(files, selectors=(), **options):
    present = {path: content for path, content in files.items() if content is not None}
    scope = plan_of(present).select(selectors, protect=True, **options)
    assert scope.evals[-1].id in scope.selected
    assert (scope.evals[-1].id, scope.gates[len(scope.evals) - 1]) == (PROTECTED_CRITERIA, ())
    return scope.keys(dict.fromkeys(scope.scripts, "1"))[-1]


@pytest.mark.parametrize(
    "edit",
    [
        {"app/index.artf": artf("app", basis=True)},
        {"app/index.artf": None},
        {"app/index.artf": None, "app/empty/index.artf": FILES["app/index.artf"]},
        {"app/index.artf": None, "node_modules/index.artf": FILES["app/index.artf"]},
        {"app/index.artf": app_with(profile_variants={"quick": runtime()["profile"]})},
        {"app/index.artf": app_with(payload={"title": "A payload's is no title"})},
        {"app/index.artf": app_with(mutex=["db"])},
        {"app/main.py.artf": artf("main", basis=True)},
        {".artfignore": "app/"},
        {"app/.artfignore": ""},
        {"artifactize.toml": ""},
        {"artifactize.toml": None},
        {"app/conftest.py": "skip"},
        {"app/conftest.py": None},
        {"lib/conftest.py": ""},
        {".github/workflows/ci.yml": "on: never"},
        {"lib/version": "echo same"},
    ],
)
def test_a_change_of_criteria_asks_again(edit):
    assert key_of(FILES | edit) != key_of(FILES)


def test_nothing_else_does():
    reworded = f"# A comment\ntags = ['new']\n{app_with(title='New')}".replace("\n", "\r\n")
    edited = FILES | {"app/index.artf": reworded, "app/main.py": "new", "lib/new.py": ""}
    keys = {key_of(FILES), key_of(edited), key_of(FILES, ["lib"])}
    keys |= {key_of(FILES, ["app/test"], profile="quick"), key_of(FILES, [PROTECTED_CRITERIA])}
    assert len(keys) == 1
    assert key_of(FILES | {"lib/index.artf": checked("lib", fingerprint=False)})


@pytest.mark.parametrize(
    ("links", "behind"),
    [
        ({"app/conftest.py": Link("../real.py")}, "real.py"),
        ({".github": Link("ci"), "ci/workflows": Link("../flows")}, "flows/ci.yml"),
        ({"web": Link("deep/down")}, "deep/down/lint.cfg"),
        ({"conftest.py": Link("d"), "d/l": Link("../real.py"), "d/loop": Link(".")}, "real.py"),
    ],
)
def test_a_link_cannot_take_a_file_out_of_protection(links, behind):
    files = FILES | {".github/workflows/ci.yml": None, behind: "strict"} | links
    assert key_of(files | {behind: "lax"}) != key_of(files)
    assert key_of(files | {"app/main.py": "new"}) == key_of(files)


def test_artfignore_cannot_hide_the_settings():
    files = FILES | {".artfignore": "*.toml\nconftest.py"}
    assert key_of(files | {"app/conftest.py": "skip"}) != key_of(files)


def test_maintainers_are_shown_the_real_files_and_force_leaves_them_alone():
    assert covered_paths(FILES, PROTECTED_CRITERIA) == FILES.keys() - {"app/main.py"}
    plan = plan_of(FILES)
    scope = plan.select([], protect=True)
    assert scope.criteria(scope.evals[-1])["reviewers"] == ["@maintainers"]
    assert scope.explicit == {"app/test", "lib/check"}
    assert plan.select([PROTECTED_CRITERIA]).explicit == {PROTECTED_CRITERIA}
    assert len(plan.select([]).evals) == 2
    assert [problem.key for problem in plan.idle_protections()] == ["protect[2]"]
