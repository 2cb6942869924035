"""The files that a manifest may name, by their Snapshot paths."""

import posixpath
import re
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from runs.artifacts.paths import parent
from runs.trees.limits import MIB
from runs.trees.tree import FOLDER, LINK, Entry, Source, Tree, join

_READ_AHEAD_BYTES = 32 * MIB
_MOST_LINKS = 40
_ABSOLUTE = re.compile(r"([A-Za-z]:)?/")


class Files(Protocol):
    def size(self, path: str) -> int | None:
        """None unless it is a file."""

    def names(self, folder: str) -> Iterable[str] | None:
        """None unless it is a folder."""

    def read(self, path: str) -> bytes: ...

    def look_ahead(self, paths: Iterable[str]) -> None:
        """These are about to be asked about."""


class NoFiles:
    def size(self, path: str) -> None:
        return None

    def names(self, folder: str) -> None:
        return None

    def read(self, path: str) -> bytes:
        raise FileNotFoundError(path)

    def look_ahead(self, paths: Iterable[str]) -> None:
        """There is nothing to fetch."""


class Place(NamedTuple):
    """Where a manifest stands within a Snapshot."""

    manifest: str
    working_dir: str = ""
    """The folder that a relative `base_dir` follows."""
    root: str | None = None
    """What the Snapshot's root is called in absolute paths. It is never read from."""

    def resolve(self, folder: str, *steps: str) -> str | None:
        """The Snapshot path that `steps` lead to from `folder`, or None if they leave it."""
        root = (self.root or "").rstrip("/") + "/"
        path = folder if self.root is None else root + folder
        for step in steps:
            path = step if _ABSOLUTE.match(step) else posixpath.join(path, step)
        path = posixpath.normpath(path)
        if self.root is not None:
            return path[len(root) :] if f"{path}/".startswith(root) else None
        if _ABSOLUTE.match(path) or path.partition("/")[0] == "..":
            return None
        return "" if path == "." else path


class SnapshotFiles:
    """Links are followed. A call to the Source may be a query, so it is asked for much at once."""

    def __init__(self, source: Source, root: str) -> None:
        self._source = source
        self._entries: dict[str, Entry | None] = {"": Entry(FOLDER, root)}
        self._trees: dict[str, Tree] = {}
        self._blobs: dict[str, bytes] = {}

    def size(self, path: str) -> int | None:
        entry = self.entry(path)
        return entry.size if entry and entry.is_file else None

    def names(self, folder: str) -> Iterable[str] | None:
        return self._tree(self.entry(folder))

    def digest(self, path: str) -> str:
        entry = self.entry(path)
        if not (entry and entry.is_file):
            raise FileNotFoundError(path)
        return entry.ref

    def read(self, path: str) -> bytes:
        digest = self.digest(path)
        return (self._blobs if digest in self._blobs else self._source.blobs([digest]))[digest]

    def look_ahead(self, paths: Iterable[str]) -> None:
        """Fetch the trees on the way to `paths`, a level at a time."""
        levels = [set(paths)]
        while above := {parent(path) for path in levels[-1] if path}:
            levels.append(above)
        for level in reversed(levels):
            entries = filter(None, map(self.entry, level))
            if unread := {e.ref for e in entries if e.kind == FOLDER and e.ref not in self._trees}:
                self._trees.update(self._source.trees(unread))

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Hold as many of these files as fit, in place of those held before."""
        paths = list(paths)
        self.look_ahead(paths)
        wanted, room = set(), _READ_AHEAD_BYTES
        for entry in filter(None, map(self.entry, paths)):
            if entry.is_file and entry.size <= room and entry.ref not in wanted:
                wanted.add(entry.ref)
                room -= entry.size
        self._blobs = dict(self._source.blobs(wanted))

    def entry(self, path: str) -> Entry | None:
        if path not in self._entries:
            self._entries[path] = self._walk(path)
        return self._entries[path]

    def _walk(self, path: str) -> Entry | None:
        trail, ahead, links = [self._entries[""]], path.split("/")[::-1], 0
        while ahead and trail and links <= _MOST_LINKS:
            step = ahead.pop()
            if step == "..":
                trail.pop()
            elif step not in ("", "."):
                entry = (self._tree(trail[-1]) or {}).get(step)
                if entry is None:
                    return None
                if entry.kind == LINK:
                    ahead.extend(entry.ref.split("/")[::-1])
                    links += 1
                else:
                    trail.append(entry)
        return trail[-1] if trail and not ahead else None

    def _tree(self, entry: Entry | None) -> Tree | None:
        if entry is None or entry.kind != FOLDER:
            return None
        if entry.ref not in self._trees:
            self._trees.update(self._source.trees([entry.ref]))
        return self._trees[entry.ref]

    def visible_files(self) -> list[str]:
        """Every file outside hidden folders. Links are left out, since they may loop."""
        found, level = [], [""]
        while level:
            self.look_ahead(level)
            entries = [
                (join(folder, name), entry)
                for folder in level
                for name, entry in (self._tree(self.entry(folder)) or {}).items()
                if not name.startswith(".")
            ]
            found += [path for path, entry in entries if entry.is_file]
            level = [path for path, entry in entries if entry.kind == FOLDER]
        return found
