"""Traced inputs: what a command read beyond its Key, and whether another Snapshot has the same."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

from runs.artifacts.paths import lineage, parent
from runs.trees.tree import FOLDER, LINK, Entry, Source, Tree, digest_of


class Use(StrEnum):
    OPENED = "opened"
    LISTED = "listed"
    """Only the names in the folder count."""
    ASSUMED = "assumed"
    """Tracing could not tell what was read there, so all of it counts."""


class Read(NamedTuple):
    path: str
    use: Use


@dataclass(frozen=True, eq=False)
class Trace:
    home: str
    """The target's folder. From another, the same command would read other paths."""
    found: Mapping[Read, str]
    """What each read found. A command that stayed within its Key has no Trace at all."""

    @cached_property
    def as_json(self) -> dict[str, Any]:
        reads = sorted([*read, found] for read, found in self.found.items())
        return {"home": self.home, "reads": reads}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        reads = stored["reads"]
        return cls(stored["home"], {Read(path, Use(use)): found for path, use, found in reads})

    def digest(self, project_id: int) -> str:
        return digest_of(json.dumps([project_id, self.as_json]).encode())


def outdates(newer: Trace | None, older: Trace | None) -> bool:
    """Whether the same inputs have since been seen to lead to more: `older` missed some."""
    if newer is None or older is None:
        return newer is not None
    return newer.home == older.home and newer.found.items() > older.found.items()


def judged_alike(one: Trace | None, other: Trace | None) -> bool:
    """Whether nothing that both read differs. A command that fails early reads less."""
    if one is None or other is None:
        return True
    if any(use is Use.ASSUMED for _, use in one.found.keys() ^ other.found.keys()):
        return False
    common = one.found.keys() & other.found.keys()
    return one.home == other.home and all(one.found[read] == other.found[read] for read in common)


class Layout:
    """The tree below one root. Each folder is fetched once, and only if it is asked about."""

    def __init__(self, source: Source, root: str) -> None:
        self._source, self._root = source, root
        self._folders: dict[str, Tree] = {}
        self._listings: dict[str, str] = {}

    def fetch(self, reads: Iterable[Read]) -> None:
        """With one call to the Source for each level."""
        self._fetch({path if use is Use.LISTED else parent(path) for path, use in reads})

    def _fetch(self, folders: set[str]) -> None:
        levels: defaultdict[int, set[str]] = defaultdict(set)
        for folder in folders - self._folders.keys():
            for each in lineage(folder):
                if each not in self._folders:
                    levels[each.count("/") + bool(each)].add(each)
        for _, level in sorted(levels.items()):
            entries = {path: self.entry(path) for path in level}
            digests = {path: e.ref for path, e in entries.items() if e and e.kind == FOLDER}
            trees = self._source.trees(set(digests.values()))
            self._folders |= {
                path: trees[digests[path]] if path in digests else {} for path in level
            }

    def entry(self, path: str) -> Entry | None:
        """Links are not followed: a trace names each link that it passed."""
        folder, _, name = path.rpartition("/")
        return self._tree(folder).get(name) if path else Entry(FOLDER, self._root)

    def _tree(self, folder: str) -> Tree:
        if folder not in self._folders:
            self._fetch({folder})
        return self._folders[folder]

    def finds(self, read: Read) -> str:
        """Empty if there is nothing at its path."""
        if not (entry := self.entry(read.path)):
            return ""
        if entry.kind != FOLDER or read.use is Use.ASSUMED:
            return f"{entry.kind}:{entry.ref}"
        if read.use is Use.OPENED:
            return FOLDER
        if read.path not in self._listings:
            kinds = {FOLDER: "/", LINK: "@"}
            tree = self._tree(read.path)
            names = sorted((name, kinds.get(each.kind, "")) for name, each in tree.items())
            self._listings[read.path] = digest_of(json.dumps(names).encode())
        return self._listings[read.path]

    def trace(self, home: str, reads: Iterable[Read]) -> Trace | None:
        wanted = list(reads)
        self.fetch(wanted)
        return Trace(home, {read: self.finds(read) for read in wanted}) if wanted else None

    def with_absences(
        self, trace: Trace | None, home: str, earlier: Iterable[Trace]
    ) -> Trace | None:
        """`trace`, with the reads of the `earlier` ones that would find nothing here."""
        known = {read for each in earlier if each.home == home for read in each.found}
        self.fetch(known)
        absent = {read: "" for read in known if not self.entry(read.path)}
        return Trace(home, {**absent, **(trace.found if trace else {})}) if absent else trace

    def changed(self, trace: Trace) -> list[Read]:
        self.fetch(trace.found)
        return [read for read, found in trace.found.items() if self.finds(read) != found]

    def holds(self, trace: Trace | None, home: str | None) -> bool:
        """`home` is None only for a Run from before tracing, which did not record it."""
        if trace is None:
            return True
        if home not in (None, trace.home):
            return False
        self.fetch(trace.found)
        return all(self.finds(read) == found for read, found in trace.found.items())
