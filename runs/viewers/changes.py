"""Which files differ between two sets of them, and which were renamed."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from runs.trees import tree
from runs.trees.limits import MIB
from runs.trees.tree import FOLDER, Entry, Source

Files = Mapping[str, Entry]
"""Files and links by path."""

_LEAST_SIMILARITY = 0.5
_LARGEST_COMPARED = MIB // 4
_COMPARED_BYTES = 4 * MIB
_COMMONPLACE = 20
"""A line that is in more deleted files than this says nothing about where a file came from."""


class Change(NamedTuple):
    path: str
    old_path: str
    """Empty for an added file."""
    old: Entry | None
    new: Entry | None

    @classmethod
    def unchanged(cls, path: str, entry: Entry) -> "Change":
        """A file that is shown whole."""
        return cls(path, path, entry, entry)

    @property
    def status(self) -> str:
        if not (self.old and self.new):
            return "added" if self.new else "deleted"
        if self.old_path != self.path:
            return "renamed"
        return "unchanged" if self.old == self.new else "edited"


def compare(source: Source, old: Files, new: Files) -> list[Change]:
    """By path. Every path that differs is in exactly one Change."""
    gone = {path: old[path] for path in sorted(old.keys() - new.keys())}
    come = {path: new[path] for path in sorted(new.keys() - old.keys())}
    changes = [
        Change(path, path, old[path], new[path])
        for path in old.keys() & new.keys()
        if old[path] != new[path]
    ]

    def rename(pairs: list[tuple[str, str]]) -> None:
        for before, after in pairs:
            if before in gone and after in come:
                changes.append(Change(after, before, gone.pop(before), come.pop(after)))

    rename(list(_identical(gone, come, same_name=True)))
    rename(list(_identical(gone, come, same_name=False)))
    if gone and come:
        rename(_similar(_lines(source, gone), _lines(source, come)))
    changes += [Change(path, path, entry, None) for path, entry in gone.items()]
    changes += [Change(path, "", None, entry) for path, entry in come.items()]
    return sorted(changes, key=lambda change: change.path.split("/"))


def between(source: Source, old_root: str, new_root: str) -> list[Change]:
    differences = list(tree.compare(source, old_root, new_root))
    old = {path: entry for path, entry, _ in differences if entry and entry.kind != FOLDER}
    new = {path: entry for path, _, entry in differences if entry and entry.kind != FOLDER}
    return compare(source, old, new)


def _identical(gone: Files, come: Files, *, same_name: bool) -> Iterator[tuple[str, str]]:
    def identity(path: str, entry: Entry) -> tuple[str, str]:
        return entry.ref, path.rpartition("/")[2] if same_name else ""

    origins = defaultdict(list)
    for path in reversed(list(gone)):
        if gone[path].size:  # Neither empty files nor links have content that could have moved.
            origins[identity(path, gone[path])].append(path)
    for path, entry in come.items():
        if entry.size and (candidates := origins.get(identity(path, entry))):
            yield candidates.pop(), path


def _lines(source: Source, files: Files) -> dict[str, set[bytes]]:
    """Of as many small files as are worth reading. The others stay deleted or added."""
    chosen, room = {}, _COMPARED_BYTES
    for path, entry in files.items():
        if 0 < entry.size <= min(_LARGEST_COMPARED, room):
            chosen[path] = entry.ref
            room -= entry.size
    blobs = source.blobs(set(chosen.values()))
    return {
        path: {line.strip() for line in blobs[digest].splitlines()} - {b""}
        for path, digest in chosen.items()
    }


def _similar(gone: dict[str, set[bytes]], come: dict[str, set[bytes]]) -> list[tuple[str, str]]:
    """The most alike first."""
    holders = defaultdict(list)
    for path, lines in gone.items():
        for line in lines:
            holders[line].append(path)
    telling = {line: paths for line, paths in holders.items() if len(paths) <= _COMMONPLACE}
    scored = []
    for after, lines in come.items():
        shared = Counter(path for line in lines for path in telling.get(line, ()))
        for before in sorted(shared, key=lambda path: (-shared[path], path))[:3]:
            similarity = len(lines & gone[before]) / max(len(lines), len(gone[before]))
            if similarity >= _LEAST_SIMILARITY:
                scored.append((-similarity, before, after))
    return [(before, after) for _, before, after in sorted(scored)]
