"""npm packages and workspaces, also those that pnpm, Yarn or Bun install."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from artifactize.cli.init.checks.tested import TEST_FILE
from artifactize.cli.init.subjects import Setup, Subject, needed_by, running
from artifactize.cli.init.survey import Survey, anchored, at, is_ours, members, resolve, texts
from runs.artifacts.paths import lineage, parent, relative
from runs.trees.tree import join

MANIFEST = "package.json"
_TOOLS = ".artifactize-tools"
_TABLES = "dependencies", "devDependencies", "peerDependencies", "optionalDependencies"
_SOURCE = re.compile(r"(?!\.)(?!.*\.config\.).*\.([cm]?[jt]sx?|vue|svelte)")
_NO_OP = re.compile(r"(echo|exit|true|printf|:)(\s.*)?|")
_NEVER_FAILS = re.compile(r"(\|\||;)\s*(true|:|exit 0|echo\b[^&|;]*)\s*$")
_FOR_EACH_MEMBER = re.compile(
    r"\b(lerna|turbo|nx|workspaces)\b|\s-ws\b|\bpnpm\b.*\s(-r|--recursive|--filter)\b"
)
_RUNNER_SETTINGS = "jest.config.", "vitest.config.", "vite.config.", ".mocharc", "ava.config."


class _Manager(NamedTuple):
    name: str
    install: str
    locks: tuple[str, ...]
    package: str = ""
    """Where npm gets it. A worker need only have Node."""


def packages(survey: Survey) -> Iterator[Subject]:
    folders = survey.folders_with(MANIFEST)
    roots = {folder: folder for folder in folders if is_ours(folder)}
    for root in list(roots):
        if roots[root] == root:
            roots |= dict.fromkeys(members(root, _member_globs(survey, root), folders), root)
    manifests = {folder: survey.json(join(folder, MANIFEST)) for folder in roots}
    named = {(roots[f], at(manifest, str, "name")): f for f, manifest in manifests.items()}
    direct = {f: roots.keys() & _local(f, manifests[f], roots[f], named) for f in roots}
    scripted = [folder for folder in roots if _can_fail(_script(manifests[folder], "test"))]
    workspaces = {root for folder, root in roots.items() if folder != root}
    tested = {
        folder
        for folder in scripted
        if not (
            folder in workspaces and _FOR_EACH_MEMBER.search(_script(manifests[folder], "test"))
        )
        and _has_tests(survey, folder, scripted)
    }
    for folder, manifest in manifests.items():
        root, needs, check = roots[folder], needed_by(folder, direct), None
        if folder in tested:
            manager = _manager(survey, root, manifests[root])
            unbuilt = [f for f in (*needs, folder) if _needs_building(survey, f, manifests[f])]
            command = _command(manager.name, [relative(f, folder) for f in unbuilt])
            check = running("script", *command, setup=_setup(survey, root, manager))
        elif not _is_code(survey, folder, manifest, folders, folder in workspaces):
            continue
        elif _has_tests(survey, folder, scripted) and tested.intersection(lineage(folder)):
            continue  # The script of a package around it runs them.
        name = at(manifest, str, "name").rpartition("/")[2]
        yield Subject("npm", folder, name, check, needs, _protect(survey, folder))


def _member_globs(survey: Survey, root: str) -> list[str]:
    manifest = survey.json(join(root, MANIFEST))
    pnpm = survey.parsed(join(root, "pnpm-workspace.yaml"), _parse_yaml)
    return (
        texts(pnpm, "packages")
        or texts(manifest, "workspaces")
        or texts(manifest, "workspaces", "packages")
    )


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _local(
    folder: str, manifest: Any, root: str, named: Mapping[tuple[str, str], str]
) -> Iterator[str]:
    for name, spec in (item for key in _TABLES for item in at(manifest, dict, key).items()):
        if isinstance(spec, str) and spec.startswith(("file:", "link:")):
            yield resolve(folder, spec.partition(":")[2])
        elif (root, name) in named:
            yield named[root, name]


def _script(manifest: Any, name: str) -> str:
    return at(manifest, str, "scripts", name)


def _can_fail(script: str) -> bool:
    """npm's own placeholder is no test, and neither is `jest || true`."""
    steps = re.split(r"&&|\|\||;", re.sub(r"""'[^']*'|"[^"]*\"""", "x", script))
    return not (_NEVER_FAILS.search(script) or all(_NO_OP.fullmatch(s.strip()) for s in steps))


def _has_tests(survey: Survey, folder: str, scripted: list[str]) -> bool:
    """A published package often keeps its script and leaves out the tests."""
    paths = survey.below(folder, scripted)
    return any(TEST_FILE.search(path) and _SOURCE.fullmatch(path) for path in paths)


def _is_code(survey: Survey, folder: str, manifest: Any, others: list[str], is_root: bool) -> bool:
    """Or is its manifest there only for tools, or to hold a workspace together?"""
    if is_root:
        return not {"main", "exports", "bin"}.isdisjoint(at(manifest, dict))
    return any(map(_SOURCE.fullmatch, survey.below(folder, others)))


def _needs_building(survey: Survey, folder: str, manifest: Any) -> bool:
    """Whether what others import of it is in a folder that the Snapshot lacks."""
    entries = re.findall(
        r"'([^'*]+)'", repr([at(manifest, dict).get(k) for k in ("main", "exports")])
    )
    places = {resolve(folder, parent(entry)) for entry in entries if "/" in entry}
    return bool(_script(manifest, "build")) and not all(map(survey.below, places))


def _command(manager: str, unbuilt: list[str]) -> tuple[str, ...]:
    if not unbuilt:
        return manager, "run", "test"
    builds = [
        f"(cd {shlex.quote(folder)} && {manager} run build)" if folder else f"{manager} run build"
        for folder in unbuilt
    ]
    return "sh", "-c", " && ".join([*builds, f"{manager} run test"])


def _manager(survey: Survey, root: str, manifest: Any) -> _Manager:
    pinned = re.match(r"(pnpm|yarn|bun)@(\d[\w.-]*)", at(manifest, str, "packageManager"))
    name, version = pinned.groups() if pinned else ("", "")
    if name == "pnpm" or survey.present(root, "pnpm-lock.yaml", "pnpm-workspace.yaml"):
        is_old = survey.text(join(root, "pnpm-lock.yaml")).startswith("lockfileVersion: '6")
        package = f"pnpm@{version or (8 if is_old else 10)}"
        return _Manager("pnpm", "pnpm install --frozen-lockfile", ("pnpm-lock.yaml",), package)
    if name == "yarn" or survey.has(root, "yarn.lock"):
        if survey.has(root, ".yarnrc.yml") or not f"{version or 1}.".startswith("1."):
            package = f"@yarnpkg/cli-dist@{version or 4}"
            return _Manager("yarn", "yarn install --immutable", ("yarn.lock",), package)
        package = f"yarn@{version or 1}"
        return _Manager("yarn", "yarn install --frozen-lockfile", ("yarn.lock",), package)
    if name == "bun" or survey.present(root, "bun.lock", "bun.lockb"):
        locks = "bun.lock", "bun.lockb"
        return _Manager("bun", "bun install --frozen-lockfile", locks, f"bun@{version or 1}")
    return _Manager("npm", "npm ci", ("package-lock.json", "npm-shrinkwrap.json"))


def _setup(survey: Survey, root: str, manager: _Manager) -> Setup:
    locks = survey.present(root, *manager.locks)
    commands = [manager.install if locks else f"{manager.name} install"]
    path = [join(root, "node_modules/.bin")]
    if manager.package:
        commands.insert(0, f"npm install --global --prefix {_TOOLS} {manager.package}")
        path.append(join(root, f"{_TOOLS}/bin"))
    settings = survey.present(root, ".npmrc", ".yarnrc.yml", "pnpm-workspace.yaml")
    manifests = f"**/{MANIFEST}" if _member_globs(survey, root) else MANIFEST
    return Setup(
        "node",
        root,
        commands=tuple(commands),
        inputs=tuple(anchored(root, each) for each in (manifests, *locks, *settings)),
        toolchain=("node --version",),
        path=tuple(path),
        advice=() if locks else (f"Commit a {join(root, manager.locks[0])}, to pin versions.",),
    )


def _protect(survey: Survey, folder: str) -> tuple[str, ...]:
    paths = survey.below(folder)
    used = [f"{start}*" for start in _RUNNER_SETTINGS if any(p.startswith(start) for p in paths)]
    return MANIFEST, ".npmrc", *used
