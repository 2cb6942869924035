"""The files that a Key covers. All Artifacts are read as one tree, so queries follow its depth."""

from collections.abc import Iterator
from typing import NamedTuple

from runs.models.covers import Inputs
from runs.reports.changes import Overlay
from runs.trees.tree import FOLDER, Entry, Source, Tree, compare, join


class CoveredFile(NamedTuple):
    artifact: str
    path: str
    """In the Snapshot."""
    old_path: str
    """It differs if the Artifact has moved."""
    old: Entry | None
    new: Entry | None

    @property
    def change(self) -> str:
        return "edited" if self.old and self.new else "added" if self.new else "deleted"


def covered_files(source: Source, inputs: Inputs, target: str) -> list[CoveredFile]:
    """The target's come first."""
    return changed_between(source, {}, inputs, target)


def changed_between(source: Source, old: Inputs, new: Inputs, target: str) -> list[CoveredFile]:
    files = _differences(source, old, new)
    return sorted(files, key=lambda file: (file.artifact != target, file.artifact, file.path))


def _differences(source: Source, old: Inputs, new: Inputs) -> Iterator[CoveredFile]:
    folders = {name: folder for name, (_, folder, *_) in {**old, **new}.items()}
    names = list(folders)

    def root(inputs: Inputs) -> Tree:
        # By number, because the name of a loose path has slashes.
        trees = {str(at): inputs[name][3] for at, name in enumerate(names) if name in inputs}
        return {at: Entry(FOLDER, digest) for at, digest in trees.items() if digest}

    roots = Overlay({"old": root(old), "new": root(new)}, source)
    for place, *entries in compare(roots, "old", "new"):
        before, after = (entry if entry and entry.kind != FOLDER else None for entry in entries)
        if before or after:
            number, _, path = place.partition("/")
            name = names[int(number)]
            old_path = join(old[name][1], path) if before else ""
            yield CoveredFile(name, join(folders[name], path), old_path, before, after)
