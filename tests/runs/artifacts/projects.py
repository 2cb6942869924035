"""Projects held in memory, and the declarations that tests put in them."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import pytest

from runs.artifacts.plan import Plan, Planner
from runs.artifacts.problems import InvalidDeclarations, Problem
from runs.trees.limits import Limits
from runs.trees.tree import (
    EXECUTABLE,
    FILE,
    FOLDER,
    LINK,
    Entry,
    Tree,
    build,
    digest_of,
    join,
    walk,
)


class Link(NamedTuple):
    target: str


class Executable(NamedTuple):
    text: str


Files = Mapping[str, str | bytes | Link | Executable]


class Store:
    """A Source that remembers what each call asked for."""

    def __init__(self) -> None:
        self.all_trees: dict[str, Tree] = {}
        self.all_blobs: dict[str, bytes] = {}
        self.tree_reads: list[set[str]] = []
        self.blob_reads: list[set[str]] = []

    def add(self, files: Files) -> str:
        root, trees = build({path: self._entry(content) for path, content in files.items()})
        self.all_trees |= trees
        return root

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        self.tree_reads.append(set(digests))
        return {digest: self.all_trees[digest] for digest in digests}

    def blobs(self, digests: Collection[str]) -> Mapping[str, bytes]:
        self.blob_reads.append(set(digests))
        return {digest: self.all_blobs[digest] for digest in digests}

    def _entry(self, content: str | bytes | Link | Executable) -> Entry:
        if isinstance(content, Link):
            return Entry(LINK, content.target)
        kind = EXECUTABLE if isinstance(content, Executable) else FILE
        content = content.text if isinstance(content, Executable) else content
        data = content.encode() if isinstance(content, str) else content
        self.all_blobs[digest_of(data)] = data
        return Entry(kind, digest_of(data), len(data))


def plan_of(files: Files, **limits: int) -> Plan:
    store = Store()
    return Planner(store, Limits(**limits)).plan(store.add(files))


def keys_of(files: Files, **printed: str) -> dict[str, str | None]:
    scope = plan_of(files).select([])
    return {each.id: key for each, key in zip(scope.evals, scope.keys(printed), strict=True)}


def changed_keys(files: Files, edits: Files) -> set[str]:
    """The Evals that would run again after the edits."""
    before, after = keys_of(files), keys_of({**files, **edits})
    return {each for each in before if before[each] != after[each]}


def covered_paths(files: Files, eval_id: str) -> set[str]:
    """The files and links in an Eval's cover, read as the server stores them."""
    store = Store()
    scope = Planner(store, Limits()).plan(store.add(files)).select([], protect=True)
    [each] = [each for each in scope.evals if each.id == eval_id]
    store.all_trees |= scope.own_trees(each.named)
    inputs = scope.covered(each, dict.fromkeys(scope.scripts, "1")).values()
    return {
        join(covered.folder, path)
        for covered in inputs
        for path, entry in walk(store, covered.files)
        if entry.kind != FOLDER
    }


def problems_of(files: Files) -> list[Problem]:
    with pytest.raises(InvalidDeclarations) as refusal:
        plan_of(files)
    return refusal.value.problems


def read_folder(folder: Path) -> dict[str, bytes]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml(k)} = {toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def artf(name: str, **keys: object) -> str:
    return "".join(f"{key} = {toml(value)}\n" for key, value in {"name": name, **keys}.items())


def runtime(*args: str, command: str = "true", **profile: object) -> dict[str, object]:
    return {"profile": {"kind": "runtime", "command": command, "args": args, **profile}}


def human(instruction: str = "Look.", **keys: object) -> dict[str, object]:
    asked = {"title": "Sign off", "payload": {"instruction": instruction}}
    return {**asked, "profile": {"kind": "human"}, **keys}


def agent(instruction: str = "Review.", **profile: object) -> dict[str, object]:
    return human(instruction) | {
        "profile": {"kind": "agent", "backend": "openai", "model": "small", **profile}
    }


def checked(name: str, *args: str, **keys: object) -> str:
    """An Artifact with one runtime eval, `check`."""
    return artf(name, evals={"check": runtime(*args)}, **keys)
