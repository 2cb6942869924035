import json
import shlex
import tomllib
from pathlib import Path

import pytest

from tests.support.checkouts import Checkout
from tests.support.declarations import artf, signoff

BUILT = '[build-system]\nrequires = ["hatchling", "hatch-vcs"]\n'
SHOP = {"pyproject.toml": f'{BUILT}[project]\nname = "shop"\n', "tests/test_shop.py": ""}
SVG = '<svg xmlns="http://www.w3.org/2000/svg"/>'


def package(name, test="node --test", **keys):
    return json.dumps({"name": name, "scripts": {"test": test}, **keys})


class Project(Checkout):
    def __init__(self, offline, folder):
        super().__init__(None, folder)
        self.run = lambda *words: offline(*words, "--repo", folder)

    def init(self, files, *options):
        self.write(files)
        done = self.run("init", "--json", *options)
        assert done.code == 0, done.err
        return done.json

    def needs(self):
        """What each Eval names, according to the real planner."""
        done = self.run("config", "graph", "--json")
        assert done.code == 0, done.err
        return {each["id"]: set(each["inputs"]) - {"checks"} for each in done.json["evals"]}

    def read(self, path):
        return tomllib.loads((self.folder / path).read_text())

    def command(self, path):
        return shlex.join(self.read(path)["evals"]["tests"]["profile"]["args"][2:])

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


@pytest.fixture
def project(offline, tmp_path):
    return Project(offline, tmp_path / "shop")


def test_a_dry_run_shows_what_is_then_written_and_a_second_run_changes_nothing(project):
    project.write(SHOP | {".github/workflows/ci.yml": ""})
    before = project.files()
    shown, planned = project.run("init", "--dry-run"), project.init({}, "--dry-run")
    assert project.files() == before
    assert {"[setup.python]", "Would write index.artf"} <= set(shown.lines)

    assert project.init({})["files"] == planned["files"]
    assert {"conftest.py", "/.artifactize-checks/", "/.github/workflows/"} <= set(
        project.read("artifactize.toml")["protect"]
    )

    project.write({"index.artf": artf("mine", {"look": signoff()})})
    edited = project.files()
    assert (project.init({})["files"], project.files()) == ([], edited)


def test_a_workflow_that_is_added_afterwards_is_protected(project):
    project.init({"docs/a.md": "One"})
    assert {"/.github/workflows/", "/.gitlab-ci.yml"} <= set(
        project.read("artifactize.toml")["protect"]
    )


def test_what_is_declared_is_kept_and_named_and_missing_settings_are_printed(project):
    settings = 'project = "ours"\n[setup.node]\ncwd = "old"\ncommands = ["true"]\n'
    report = project.init(
        {
            "artifactize.toml": settings,
            "old/a": "",
            "package.json": json.dumps({"workspaces": ["p/*"]}),
            "p/lib/package.json": package("lib"),
            "p/lib/a.test.js": "",
            "p/lib/index.artf": artf("app", {"look": signoff()}),
            "p/app/package.json": package("app", dependencies={"lib": "*"}),
            "p/app/a.test.js": "",
        }
    )
    assert report["kept"] == ["artifactize.toml", "p/lib/index.artf"]
    assert (project.folder / "artifactize.toml").read_text() == settings
    assert project.run("config", "check").code == 2

    [snippet] = [step["snippet"] for step in report["steps"] if step["required"]]
    project.write({"artifactize.toml": settings + snippet})
    assert project.needs() == {"app/look": set(), "p-app/tests": {"app"}}


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": BUILT, "shop/__init__.py": ""},
        {"Cargo.toml": '[package]\nname = "shop"', "src/lib.rs": "pub fn f() {}"},
        {"package.json": package("shop"), "index.js": ""},
        {"package.json": package("shop", 'echo "none; sorry" && exit 0'), "test.js": ""},
        {"package.json": package("shop", "jest || true"), "test.js": ""},
        {"package.json": '{"scripts": ["test"], "workspaces": 1}', "index.js": ""},
        {"go.mod": "", "main.go": ""},
        {"src/main.c": ""},
    ],
)
def test_code_without_tests_needs_a_person_however_good_its_docs(project, files):
    report = project.init(files | {"docs/a.md": "A page."})

    assert project.needs() == {"shop/review": set(), "docs/links": set()}
    assert "a person must sign it off" in report["steps"][0]["text"]


def test_an_npm_workspace_has_one_setup_and_builds_what_it_imports(project):
    built = {"main": "dist/index.js", "scripts": {"build": "tsc", "test": "vitest"}}
    project.init(
        {
            "package.json": "\ufeff" + package("all", "pnpm -r test", packageManager="pnpm@9.1.0"),
            "pnpm-workspace.yaml": "packages: ['libs/**', '!libs/old']",
            "pnpm-lock.yaml": "",
            "libs/a b/package.json": package("@shop/core", **built),
            "libs/ui/package.json": package("ui", dependencies={"@shop/core": "workspace:*"}),
            "libs/x/app/package.json": package("app", devDependencies={"ui": "*", "ms": "2"}),
            "libs/ui/test/fixtures/{x}/package.json": "broken",
        }
        | {f"libs/{each}/a.spec.ts": "" for each in ("a b", "ui", "x/app")}
    )

    assert project.needs() == {
        "core/tests": set(),
        "ui/tests": {"core"},
        "app/tests": {"core", "ui"},
    }
    assert "(cd '../a b' && pnpm run build) && pnpm run test" in shlex.split(
        project.command("libs/ui/index.artf")
    )
    [setup] = project.read("artifactize.toml")["setup"].values()
    assert setup["commands"][0].endswith("pnpm@9.1.0")
    assert setup["commands"][1] == "pnpm install --frozen-lockfile"


def test_a_cargo_workspace_tests_each_crate_from_its_root(project):
    def crate(folder, more=""):
        manifest = f'[package]\nname = "{Path(folder).name}"\n{more}'
        return {f"{folder}/Cargo.toml": manifest, f"{folder}/src/lib.rs": "#[test] fn t() {}"}

    workspace = '[workspace]\nmembers = ["*"]\nexclude = ["apart"]\ndependencies.base.path = "base"'
    project.init(
        {"r[1]/Cargo.toml": workspace}
        | {"r[1]/Cargo.lock": ""}
        | crate("r[1]/base")
        | crate("r[1]/mid", "[dependencies]\nbase.workspace = true")
        | crate("r[1]/top", '[target."cfg(unix)".dev-dependencies]\nmid.path = "../mid"')
        | crate("r[1]/apart")
    )

    needs = {"base": set(), "mid": {"base"}, "top": {"base", "mid"}, "apart": set()}
    assert project.needs() == {f"{name}/tests": each for name, each in needs.items()}
    assert project.command("r[1]/top/index.artf") == "cargo test --frozen --package top"
    setups = project.read("artifactize.toml")["setup"].values()
    assert {each["cwd"]: each["commands"] for each in setups} == {
        "r[1]": ["cargo fetch --locked"],
        "r[1]/apart": ["cargo fetch"],
    }


def test_python_installs_its_neighbours_by_path_and_shares_a_lock_if_there_is_one(project):
    files = {
        "pyproject.toml": '[project]\nname = "all"\n[tool.uv.workspace]\nmembers = ["libs/*"]',
        "libs/core/pyproject.toml": '[project]\nname = "Shop.Core"',
        "libs/app/pyproject.toml": f'{BUILT}[project]\nname = "app"\n'
        'dependencies = ["shop_core>=1"]\noptional-dependencies = {test = [], dev = []}',
        "libs/core/test_core.py": "",
        "libs/app/tests.py": "",
    }

    def setups(report):
        [text] = [f["content"] for f in report["files"] if f["path"] == "artifactize.toml"]
        return {name: each["commands"][-1] for name, each in tomllib.loads(text)["setup"].items()}

    assert setups(project.init(files, "--dry-run"))["python-app"] == (
        "SETUPTOOLS_SCM_PRETEND_VERSION=9999 pip install -e ../core -e '.[test]' pytest"
    )
    assert list(setups(project.init({"uv.lock": ""}))) == ["python"]
    assert project.needs() == {"app/tests": {"Shop-Core"}, "Shop-Core/tests": set()}
    assert "tests.py" in project.command("libs/app/index.artf")


def test_two_languages_share_a_folder_and_others_projects_are_passed_over(project):
    passed_over = "examples/a", "old", "own", "web/node_modules/x"
    report = project.init(
        SHOP
        | {"package.json": package("web"), "a.test.js": "", "own/artifactize.toml": ""}
        | {".artfignore": "old/", "shop/setup.py": "import django\ndjango.setup()"}
        | {f"{each}/{name}": "[" for each in passed_over for name in ("Cargo.toml", "docs/a.md")}
    )

    assert project.needs().keys() == {"shop/python-tests", "shop/npm-tests"}
    assert [step["snippet"] for step in report["steps"] if step["required"]] == ["node_modules/\n"]
    assert report["steps"][-1]["text"].startswith("Took examples/a for fixtures")


def test_tests_at_the_root_vouch_only_for_the_packages_whose_tests_they_run(project):
    project.init(
        {
            "package.json": package("shop", "jest", workspaces=["p/*"]),
            **{f"p/{name}/package.json": "{}" for name in ("tested", "bare")},
            "p/tested/a.test.js": "",
            "p/bare/a.js": "",
            "api/go.mod": "",
            "api/main.go": "",
        }
    )

    assert project.needs().keys() == {"shop/tests", "bare/review", "api/review"}


def test_an_ignored_declaration_is_pointed_out(project):
    report = project.init(SHOP | {"docs/a.md": "", ".gitignore": "/index.artf"})

    assert [step["snippet"] for step in report["steps"] if step["required"]] == ["index.artf\n"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"notes.txt": ""}, "Found no code, pages or images"),
        (SHOP | {"web/package.json": "{"}, "Cannot read web/package.json"),
        (SHOP | {"artifactize.toml": "x = 1"}, "artifactize.toml:1"),
        (SHOP | {".artifactize-checks": ""}, "Cannot write .artifactize-checks"),
    ],
)
def test_a_refusal_leaves_nothing_behind(project, files, said):
    project.write(files | ({"a/docs/b.md": ""} if len(files) > 1 else {}))
    before = project.files()
    done = project.run("init")

    assert (done.code, said in done.err, project.files()) == (2, True, before)


def test_pages_and_images_are_really_checked_and_a_lost_file_is_noticed(cli, checkout):
    def verdicts():
        run = cli("verify", "--all", "--wait", "--json").json
        return {request["eval"]: request["status"] for request in run["requests"]}

    checkout.write({"docs/a.md": "![](../art/a.svg)", "art/a.svg": SVG, "art/b.svg": SVG})
    assert cli("init").code == 0
    assert verdicts() == {"docs/links": "GREEN", "art/images": "GREEN"}

    (checkout.folder / "art/a.svg").unlink()
    checkout.write({"art/b.svg": SVG[:9]})
    assert verdicts() == {"docs/links": "RED", "art/images": "RED"}


def test_signoffs_are_for_each_page_and_image(project):
    project.init({"README.md": "", "guide/a.rst": "", "guide/b.PNG": ""}, "--signoffs")

    assert project.needs().keys() == {"shop/links", "shop/images", "shop/review"}
    assert project.read("index.artf")["evals"]["review"]["each"] == ["*.md", "*.rst", "*.PNG"]
