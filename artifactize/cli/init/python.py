"""Python projects, and uv's workspaces."""

import configparser
import posixpath
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from artifactize.cli.init.subjects import Setup, Subject, needed_by, running
from artifactize.cli.init.survey import Survey, anchored, at, is_ours, members, texts
from runs.artifacts.paths import lineage, relative
from runs.trees.tree import join

MANIFESTS = "pyproject.toml", "setup.py", "setup.cfg"
_FOR_TESTS = "test", "tests", "testing"
_COLLECTED = re.compile(r"test_.*\.py|.*_test\.py")
_LONE = "test.py", "tests.py"
_REQUIREMENTS = re.compile(
    r"requirements[-_/](?P<after>\w+)\.txt|(?P<before>\w+)[-_/]requirements\.txt"
)
_SETUP_SCRIPT = re.compile(r"^\s*(from|import) (setuptools|distutils|skbuild)\b", re.MULTILINE)
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")
_SETTINGS = "pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", "pytest.toml", ".pytest.ini"
_VENV = "python3 -I -m venv .venv"
# A Snapshot has no history to take a version from. A high one satisfies whatever needs it.
_VERSION_VARIABLES = {
    r"setuptools[-_]scm|hatch-vcs": "SETUPTOOLS_SCM_PRETEND_VERSION",
    r"pdm-backend": "PDM_BUILD_SCM_VERSION",
    r"poetry-dynamic-versioning": "POETRY_DYNAMIC_VERSIONING_BYPASS",
    r"uv-dynamic-versioning": "UV_DYNAMIC_VERSIONING_BYPASS",
}


class _Project:
    def __init__(self, survey: Survey, folder: str) -> None:
        self.folder = folder
        self.data: Any = survey.toml(join(folder, "pyproject.toml"))
        self.script = survey.text(join(folder, "setup.py"))
        self.cfg = survey.parsed(join(folder, "setup.cfg"), _parse_ini)
        self.poetry = at(self.data, dict, "tool", "poetry")
        in_script = re.search(r"""\bname\s*=\s*["']([\w.-]+)["']""", self.script)
        self.name = (
            at(self.data, str, "project", "name")
            or at(self.poetry, str, "name")
            or at(self.cfg, str, "metadata", "name")
            or (in_script[1] if in_script else "")
        )
        is_built = "build-system" in self.data or bool(_SETUP_SCRIPT.search(self.script))
        self.is_declared = bool(
            is_built or "project" in self.data or self.poetry or at(self.data, dict, "tool", "uv")
        )
        """Otherwise it has only some tool's settings, or a module that is called setup."""
        # Tests could not import from src, while an application beside them needs no installing.
        has_src = "project" in self.data and bool(survey.below(join(folder, "src")))
        self.is_installable = bool((is_built or has_src) and self.poetry.get("package-mode", True))
        extras = [*at(self.data, dict, "project", "optional-dependencies")]
        extras += at(self.cfg, dict, "options.extras_require")
        extras += re.findall(r"""["'](\w+)["']\s*:""", self.script.partition("extras_require")[2])
        self.extras = _for_tests(extras)
        self.groups = _for_tests(at(self.data, dict, "dependency-groups"))

    def requirements(self) -> list[str]:
        """What it needs to run its tests, its groups aside."""
        project = at(self.data, dict, "project")
        lists = [texts(project, "optional-dependencies", extra) for extra in self.extras]
        return [*texts(project, "dependencies"), *(line for each in lists for line in each)]

    def poetry_tools(self) -> list[str]:
        groups = at(self.poetry, dict, "group")
        tables = [at(groups, dict, name, "dependencies") for name in _for_tests(groups)]
        return [
            name for each in (*tables, at(self.poetry, dict, "dev-dependencies")) for name in each
        ]

    def needs(self) -> set[str]:
        grouped = [
            line for name in self.groups for line in texts(self.data, "dependency-groups", name)
        ]
        listed = at(self.cfg, str, "options", "install_requires").splitlines()
        in_script = re.search(r"install_requires\s*=\s*\[(.*?)\]\s*[,)\n]", self.script, re.DOTALL)
        listed += re.findall(r"""["']([^"']+)["']""", in_script[1] if in_script else "")
        poetry = [*at(self.poetry, dict, "dependencies"), *self.poetry_tools()]
        return set(map(_canonical, [*self.requirements(), *grouped, *listed, *poetry]))


def projects(survey: Survey) -> Iterator[Subject]:
    found, roots = _find(survey)
    named = {_canonical(each.name): folder for folder, each in found.items() if each.name}
    direct = {f: {named[n] for n in each.needs() & named.keys()} for f, each in found.items()}
    for folder, project in found.items():
        paths = [path for path in survey.below(folder, found) if path.endswith(".py")]
        needs, check = needed_by(folder, direct), None
        inner = [relative(f, folder) for f in found if f != folder and folder in lineage(f)]
        if command := _command(survey, folder, paths, inner):
            if survey.has(root := roots.get(folder, folder), "uv.lock"):
                together = [found[f] for f in found if roots.get(f, f) == root]
                setup = _locked_setup(survey, root, together)
            else:
                setup = _setup(survey, project, [found[each] for each in needs])
            check = running(*command, setup=setup)
        elif not paths or (folder in roots.values() and not project.is_installable):
            continue
        protect = "conftest.py", "pytest.ini", *survey.present(folder, *_SETTINGS)
        yield Subject("python", folder, project.name, check, needs, protect)


def _find(survey: Survey) -> tuple[dict[str, _Project], dict[str, str]]:
    """The projects, and the root of each that is a workspace's member."""
    folders = survey.folders_with(*MANIFESTS)
    read = (_Project(survey, folder) for folder in folders if is_ours(folder))
    found = {each.folder: each for each in read if each.is_declared}
    roots: dict[str, str] = {}
    for root, project in list(found.items()):
        workspace = at(project.data, dict, "tool", "uv", "workspace")
        globs = texts(workspace, "members") + [f"!{each}" for each in texts(workspace, "exclude")]
        roots |= dict.fromkeys(members(root, globs, folders), root)
    found |= {folder: _Project(survey, folder) for folder in roots.keys() - found.keys()}
    # An application may have no manifest at all.
    likely = survey.folders_with(*MANIFESTS, "requirements.txt", "manage.py")
    for folder in [*filter(is_ours, likely), ""]:
        is_free = found.keys().isdisjoint(lineage(folder))
        if is_free and any(map(_is_test, survey.below(folder, found))):
            found[folder] = _Project(survey, folder)
    return dict(sorted(found.items())), roots


def _is_test(path: str) -> bool:
    name = posixpath.basename(path)
    return name in _LONE or bool(_COLLECTED.fullmatch(name))


def _command(survey: Survey, folder: str, paths: list[str], inner: list[str]) -> tuple[str, ...]:
    settings = "".join(survey.text(join(folder, name)) for name in _SETTINGS)
    found = [path for path in paths if _is_test(path) and not path.startswith(".")]
    is_configured = "python_files" in settings and any("test" in path for path in paths)
    if not found and not is_configured:
        return ()
    if survey.has(folder, "manage.py") and "DJANGO_SETTINGS_MODULE" not in settings:
        return "unittest", "python", "manage.py", "test"
    # pytest does not look for a tests.py, so it is told to.
    lone = sorted({name for path in found if (name := posixpath.basename(path)) in _LONE})
    patterns = ["-o", f"python_files=test_*.py *_test.py {' '.join(lone)}"]
    return (
        *("pytest", "python", "-m", "pytest"),
        *(patterns if lone and not is_configured else ()),
        *(f"--ignore={each}" for each in inner),
    )


def _setup(survey: Survey, project: _Project, needs: list[_Project]) -> Setup:
    folder = project.folder
    files = _requirement_files(survey, folder)
    # By path, or pip would fetch a published package of that name and the tests would use it.
    local = [relative(each.folder, folder).rstrip("/") for each in needs]
    wanted = [word for path in local for word in ("-e", path if path[:2] == ".." else f"./{path}")]
    if project.is_installable:
        wanted += ["-e", f".[{','.join(project.extras)}]" if project.extras else "."]
    else:
        wanted += [
            *project.requirements(),
            *sorted(at(project.poetry, dict, "dependencies").keys() - {"python"}),
        ]
    wanted += [word for group in project.groups for word in ("--group", group)]
    wanted += project.poetry_tools()
    if not (project.extras or project.groups or set(files) - {"requirements.txt"}):
        wanted += _tox_requirements(survey, folder)
    commands = _start(survey, [project, *needs])
    commands += ["pip install 'pip>=25.1'"] if project.groups else []
    commands += [shlex.join(["pip", "install", "-r", file]) for file in files]
    if "pytest" not in wanted:
        wanted.append("pytest")
    commands.append(_versions(survey, [project, *needs]) + shlex.join(["pip", "install", *wanted]))
    inputs = [anchored(folder, file) for file in (*survey.present(folder, *MANIFESTS), *files)]
    advice = [
        f"pip does not read {join(folder, lock)}. To test with its versions, change the setup."
        for lock in survey.present(folder, "poetry.lock", "pdm.lock", "Pipfile.lock")
    ]
    return _in_a_venv(folder, commands, inputs)._replace(advice=tuple(advice))


def _locked_setup(survey: Survey, root: str, together: list[_Project]) -> Setup:
    """uv reads the lock and pip installs it, from the index that the worker is set to."""
    chosen = {f"--extra {name}" for each in together for name in each.extras}
    chosen |= {f"--group {name}" for each in together for name in each.groups}
    export = " ".join(["uv export --quiet --frozen --all-packages --no-hashes", *sorted(chosen)])
    commands = [
        *_start(survey, together),
        "pip install uv",
        f"{export} --output-file .venv/requirements.txt",
        f"{_versions(survey, together)}pip install -r .venv/requirements.txt pytest",
    ]
    return _in_a_venv(root, commands, [anchored(root, f) for f in ("**/pyproject.toml", "uv.lock")])


def _start(survey: Survey, built: list[_Project]) -> list[str]:
    """hatchling looks upwards until it finds a .gitignore, and fails outside the workspace."""
    is_hatched = any("hatchling" in str(each.data.get("build-system")) for each in built)
    if is_hatched and not survey.has("", ".gitignore"):
        return [_VENV, 'touch "$ARTIFACTIZE_WORKSPACE_DIR/.gitignore"']
    return [_VENV]


def _in_a_venv(folder: str, commands: list[str], inputs: list[str]) -> Setup:
    path = (join(folder, ".venv/bin"),)
    return Setup("python", folder, tuple(commands), tuple(inputs), ("python3 --version",), path)


def _versions(survey: Survey, built: list[_Project]) -> str:
    unreleased = [each for each in built if not survey.has(each.folder, "PKG-INFO")]
    tools = "".join(f"{each.data.get('build-system')}{each.script}" for each in unreleased)
    return "".join(
        f"{variable}=9999 "
        for tool, variable in _VERSION_VARIABLES.items()
        if re.search(tool, tools)
    )


def _requirement_files(survey: Survey, folder: str) -> list[str]:
    matches = filter(None, map(_REQUIREMENTS.fullmatch, survey.below(folder)))
    by_purpose = {match["after"] or match["before"]: match[0] for match in matches}
    for_tests = [by_purpose[purpose] for purpose in _for_tests(by_purpose)]
    return survey.present(folder, "requirements.txt") + for_tests


def _tox_requirements(survey: Survey, folder: str) -> list[str]:
    """Those that hold in every environment."""
    listed = at(survey.parsed(join(folder, "tox.ini"), _parse_ini), str, "testenv", "deps")
    lines = (line.partition("#")[0].strip() for line in listed.splitlines())
    return [line for line in lines if _NAME.match(line) and not re.search("[:{]", line)]


def _for_tests(names: Iterable[str]) -> list[str]:
    """`dev` is a last resort: it often brings much that tests do not need."""
    known = set(names)
    return [name for name in _FOR_TESTS if name in known] or sorted(known & {"dev"})


def _canonical(requirement: str) -> str:
    name = _NAME.match(requirement.strip())
    return re.sub(r"[-_.]+", "-", name[0]).lower() if name else ""


def _parse_ini(text: str) -> Mapping[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(" ".join(str(error).split())) from None
    return {section: dict(parser[section]) for section in parser.sections()}
