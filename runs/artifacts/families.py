"""An Eval with `each` is a family: one obligation, its member, for each file that matches."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from runs.artifacts.commands import THE_FILE, Command
from runs.artifacts.composition import holds
from runs.artifacts.coverage import Coverage
from runs.artifacts.folders import Folder
from runs.artifacts.gathering import exactly, matching, with_destinations
from runs.artifacts.graph import Graph
from runs.artifacts.keys import member_key
from runs.artifacts.model import Eval, FilesFingerprint, Input, loose_name
from runs.artifacts.paths import relative
from runs.trees.tree import join

MOST_MEMBERS = 100_000
"""In one Run."""

Fingerprinter = Callable[[str], str | None]
"""Gives the fingerprint of an Artifact or of a loose path, by its name."""


class Member(NamedTuple):
    obligation: Eval
    folder: str
    """Its Artifact's."""
    path: str
    behind: tuple[str, ...]
    """If it is a link, what that passes and leads to."""
    unhashed: tuple[str, ...]
    """The Artifacts around it whose fingerprint is a script or `false`, which still has its say."""

    @property
    def coverage(self) -> Coverage:
        return exactly([self.path], self.folder)

    def key(self, family: str | None, root: Folder, fingerprint: Fingerprinter) -> str | None:
        behind = {
            relative(path, self.folder): fingerprint(loose_name(path)) for path in self.behind
        }
        facts = self.obligation.file, root.find(self.path), behind
        return member_key(family, facts, [*map(fingerprint, self.unhashed)])

    def as_input(self, kind: str, root: Folder, fingerprint: Fingerprinter) -> Input:
        tree = self.coverage.prune(root).digest
        parts = [tree, *map(fingerprint, self.unhashed)]
        return Input(kind, self.folder, None if None in parts else " ".join(map(str, parts)), tree)


def files_of(family: Eval, graph: Graph, root: Folder) -> list[str]:
    """From the Artifact's folder. Neither a part nor a fingerprint can keep a file from review."""
    target = graph.artifacts[family.artifact]
    return [
        file
        for file in matching(root.descend(target.folder), family.each)
        if holds(target, path := join(target.folder, file)) and path not in graph.declarations
    ]


def members_of(family: Eval, files: list[str], graph: Graph, root: Folder) -> Iterator[Member]:
    folder = graph.artifacts[family.artifact].folder
    around = [graph.artifacts[name] for name in sorted(graph.with_parts([family.artifact]))]
    unhashed = [each for each in around if not isinstance(each.fingerprint, FilesFingerprint)]
    for file in files:
        path = join(folder, file)
        behind = tuple(sorted(with_destinations([path], root, graph.links) - {path}))
        obligation = family._replace(
            id=f"{family.id}:{file}",
            file=file,
            loose_paths=tuple(dict.fromkeys([*family.loose_paths, *behind])),
            command=family.command and _given(family.command, path),
        )
        holders = tuple(each.name for each in unhashed if holds(each, path))
        yield Member(obligation, folder, path, behind, holders)


def _given(command: Command, file: str) -> Command:
    argv = tuple((text, file if path == THE_FILE else path) for text, path in command.argv)
    return command._replace(argv=argv)
