"""A Snapshot's files, as `init` looks through them. It runs none of them."""

import json
import posixpath
import re
import tomllib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from runs.artifacts.discovery import IGNORE_FILE
from runs.artifacts.globs import a_pattern, matcher
from runs.artifacts.paths import a_path, is_within, lineage, parent, relative
from runs.artifacts.settings import SETTINGS_FILE
from runs.errors import Refusal
from runs.trees.limits import MIB
from runs.trees.tree import Source, join, walk

T = TypeVar("T")

INSTALLED = frozenset({"node_modules", "site-packages", "__pycache__"})
_NOT_OURS = re.compile(
    r"\..*|_*(tests?|testing|fixtures?|test[-_]?data|snapshots|mocks)_*|examples?|samples?"
    r"|templates?|vendor(ed)?|third[-_]?party|fuzz|bench(es|marks?)?|target|dist|_build"
)
_LARGEST_READ = 4 * MIB


class Survey:
    def __init__(self, source: Source, root: str) -> None:
        self._source = source
        self.entries = {path: entry for path, entry in walk(source, root) if entry.is_file}
        lines = self.text(IGNORE_FILE).splitlines()
        self._hides = matcher(tuple(line for line in lines if not a_pattern(line)))
        self._projects = {parent(p) for p in self.entries if p.endswith(f"/{SETTINGS_FILE}")}
        usable = {folder for folder in set(map(parent, self.entries)) if self._is_usable(folder)}
        self.paths = sorted(path for path in self.entries if parent(path) in usable)
        """Those in folders that could hold a declaration."""

    def has(self, folder: str, name: str) -> bool:
        return join(folder, name) in self.entries

    def present(self, folder: str, *names: str) -> list[str]:
        return [name for name in names if self.has(folder, name)]

    def folders_with(self, *names: str) -> list[str]:
        found = {parent(path) for path in self.paths if posixpath.basename(path) in names}
        return sorted(found)

    def below(self, folder: str, without: Iterable[str] = ()) -> list[str]:
        """Paths from `folder`, but for those in any of `without` that lie within it."""
        if not folder:
            found = self.paths
        else:  # "0" is the character after "/".
            start, stop = (bisect_left(self.paths, folder + end) for end in "/0")
            found = self.paths[start:stop]
        prefix = folder and f"{folder}/"
        inner = tuple(f"{each}/" for each in without if each != folder and each.startswith(prefix))
        return [path[len(prefix) :] for path in found if not path.startswith(inner)]

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        entry = self.entries.get(path)
        if entry is None or entry.size > _LARGEST_READ:
            return ""
        return self._source.blobs([entry.ref])[entry.ref].decode("utf-8-sig", errors="replace")

    def toml(self, path: str) -> Any:
        return self.parsed(path, tomllib.loads)

    def json(self, path: str) -> Any:
        return self.parsed(path, json.loads)

    def parsed(self, path: str, parse: Callable[[str], Any]) -> Any:
        """To pass over a broken manifest would leave its package unchecked."""
        try:
            return parse(self.text(path)) if path in self.entries else {}
        except (ValueError, RecursionError) as error:
            raise Refusal(
                f"Cannot read {path}: {error}. Correct it, or list its folder in {IGNORE_FILE}.",
                code="unreadable_manifest",
            ) from None

    def _is_usable(self, folder: str) -> bool:
        return not folder or not (
            a_path(folder)
            or "{" in folder  # A template's. In an argument it would read as a reference.
            or INSTALLED.intersection(folder.split("/"))
            or self._projects.intersection(lineage(folder))
            or self._hides(f"{folder}/")
        )


def is_ours(folder: str) -> bool:
    """Fixtures, examples and others' code have manifests too."""
    return not any(_NOT_OURS.fullmatch(step) for step in folder.split("/"))


def at(data: Any, expected: type[T], *keys: str) -> T:
    """The value under `keys`, or an empty one. A manifest may hold anything."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, expected) else expected()


def texts(data: Any, *keys: str) -> list[str]:
    return [item for item in at(data, list, *keys) if isinstance(item, str)]


def resolve(folder: str, path: str) -> str:
    found = posixpath.normpath(posixpath.join(folder, path))
    return "" if found == "." else found


def members(root: str, globs: Iterable[str], folders: Iterable[str]) -> Iterator[str]:
    """Those of `folders` that a workspace's globs pick. One with `!` takes some out."""
    rules = [(glob[:1] == "!", resolve("", glob.removeprefix("!")).split("/")) for glob in globs]
    for folder in folders if rules else ():
        path = relative(folder, root).split("/")
        matched = {excludes for excludes, steps in rules if _matches(path, steps)}
        if matched == {False} and folder != root and is_within(folder, root):
            yield folder


def _matches(path: list[str], glob: list[str]) -> bool:
    if not glob:
        return not path
    if glob[0] == "**":
        return any(_matches(path[start:], glob[1:]) for start in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], glob[0]) and _matches(path[1:], glob[1:])


def anchored(folder: str, pattern: str) -> str:
    """`pattern` within `folder`, whose own name is taken literally."""
    return "/" + join(re.sub(r"[*?]", r"[\g<0>]", folder.replace("[", r"\[")), pattern)
