"""Crates and Cargo workspaces."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from artifactize.cli.init.subjects import Setup, Subject, needed_by, running
from artifactize.cli.init.survey import Survey, anchored, at, is_ours, members, resolve, texts
from runs.artifacts.paths import is_within, lineage
from runs.trees.tree import join

MANIFEST = "Cargo.toml"
_TABLES = "dependencies", "dev-dependencies", "build-dependencies"
_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case)\b|#\[cfg\(test\)|^\s*//[/!] *```", re.M)
_PROTECT = MANIFEST, ".cargo/"


def crates(survey: Survey) -> Iterator[Subject]:
    folders = survey.folders_with(MANIFEST)
    manifests = {f: survey.toml(join(f, MANIFEST)) for f in folders if is_ours(f)}
    for root, manifest in list(manifests.items()):
        left_out = [f"!{each}/**" for each in texts(manifest, "workspace", "exclude")]
        for member in members(root, texts(manifest, "workspace", "members") + left_out, folders):
            manifests[member] = survey.toml(join(member, MANIFEST))
    packages = {f: each for f, each in manifests.items() if at(each, dict, "package")}
    roots = {folder: _workspace_of(folder, manifests) for folder in packages}
    direct = {
        folder: packages.keys() & _paths(folder, roots[folder], manifests) for folder in packages
    }
    for folder, manifest in packages.items():
        root, name, check = roots[folder], at(manifest, str, "package", "name"), None
        if _has_tests(survey, folder, folders):
            # Without it, a workspace's root would test its default members instead.
            chosen = ("--package", name) if "workspace" in manifests[root] else ()
            command = "cargo", "test", "--frozen", *chosen
            check = running(
                "cargo", *command, setup=_setup(survey, root), cwd=root, cache=["target"]
            )
        yield Subject("cargo", folder, name, check, needed_by(folder, direct), _PROTECT)


def _workspace_of(folder: str, manifests: Mapping[str, Any]) -> str:
    for root in lineage(folder):
        if "workspace" in manifests.get(root, ()):
            left_out = texts(manifests[root], "workspace", "exclude")
            if not any(is_within(folder, resolve(root, each)) for each in left_out):
                return root
    return folder


def _paths(folder: str, root: str, manifests: Mapping[str, Any]) -> Iterator[str]:
    """The folders that its dependencies lead to."""
    manifest = manifests[folder]
    shared = at(manifests[root], dict, "workspace", "dependencies")
    patches = at(manifests[root], dict, "patch", "crates-io")
    for holder in manifest, *at(manifest, dict, "target").values():
        for name, spec in (item for key in _TABLES for item in at(holder, dict, key).items()):
            if path := at(spec, str, "path"):
                yield resolve(folder, path)
            at_the_root = shared if at(spec, bool, "workspace") else patches
            if path := at(at_the_root, str, name, "path"):
                yield resolve(root, path)


def _has_tests(survey: Survey, folder: str, crates: list[str]) -> bool:
    sources = [path for path in survey.below(folder, crates) if path.endswith(".rs")]
    return any(path.startswith("tests/") for path in sources) or any(
        _TEST.search(survey.text(join(folder, path))) for path in sources
    )


def _setup(survey: Survey, root: str) -> Setup:
    is_locked = survey.has(root, "Cargo.lock")
    pins = survey.present(
        root, "Cargo.lock", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"
    )
    return Setup(
        "rust",
        root,
        commands=("cargo fetch --locked" if is_locked else "cargo fetch",),
        inputs=tuple(anchored(root, each) for each in (f"**/{MANIFEST}", *pins)),
        toolchain=("rustc --version",),
        advice=() if is_locked else (f"Commit a {join(root, 'Cargo.lock')}, to pin versions.",),
    )
