"""Which files a fingerprint covers, and the pruned tree that holds just those."""

from typing import NamedTuple

from runs.artifacts.folders import Folder
from runs.artifacts.globs import matcher
from runs.artifacts.paths import is_within, lineage, parent, relative
from runs.trees.tree import FOLDER, Entry, join

_PRUNINGS_PER_FOLDER = 16


class Coverage(NamedTuple):
    """All below `listed`, but for `excluded` and `ignore`. The nearest rule to a file decides."""

    folder: str
    listed: frozenset[str]
    excluded: frozenset[str]
    ignore: tuple[str, ...] = ()
    """Patterns, which see paths from `folder`."""

    def includes(self, path: str) -> bool:
        """Whether a file or folder at `path` is covered. In doubt, it is not."""
        ignored = False
        for each in lineage(path):
            if each in self.listed:
                return not ignored or self.ignores(each, "/")
            if each in self.excluded or each == self.folder:
                return False
            ignored = ignored or self.ignores(each, "/")
        return False

    def ignores(self, path: str, ending: str) -> bool:
        if not self.ignore or path == self.folder:
            return False
        return matcher(self.ignore)(relative(path, self.folder) + ending)

    def prune(self, root: Folder) -> Folder:
        """The covered files of a Snapshot, rooted at `folder`."""
        top = root.descend(self.folder)
        known = top.prunings.get((self, self.folder))
        return known or _Pruner(self).visit(top, self.folder, self.folder in self.listed, True)


class _Pruner:
    def __init__(self, coverage: Coverage) -> None:
        self._coverage = coverage
        self._towards_listed = self._ways_to(coverage.listed)
        self._towards_excluded = self._ways_to(coverage.excluded)

    def _ways_to(self, paths: frozenset[str]) -> dict[str, set[str]]:
        """For each folder on the way to these paths, the names that lead on."""
        ways: dict[str, set[str]] = {}
        top = self._coverage.folder
        for path in paths:
            while path != top and is_within(path, top):
                ways.setdefault(parent(path), set()).add(path.rpartition("/")[2])
                path = parent(path)
        return ways

    def visit(self, folder: Folder, path: str, covered: bool, ignoring: bool) -> Folder:
        coverage = self._coverage
        if known := folder.prunings.get((coverage, path)):
            return known
        ignoring = ignoring and bool(coverage.ignore)
        leads = self._towards_listed.get(path, set())
        if not covered:
            doubtful = leads
        elif ignoring:
            doubtful = set(folder.entries)
        elif not (doubtful := leads | self._towards_excluded.get(path, set())):
            return folder

        entries = dict(folder.entries) if covered else {}
        children = dict(folder.children) if covered else {}
        for name in doubtful & folder.entries.keys():
            entries.pop(name, None)
            children.pop(name, None)
            below, child = join(path, name), folder.children.get(name)
            ignored = ignoring and coverage.ignores(below, "/" if child else "")
            listed = below in coverage.listed
            keep = listed or (covered and not ignored and below not in coverage.excluded)
            if child is None:
                if keep:
                    entries[name] = folder.entries[name]
            elif keep or name in leads:
                # A folder that is listed although it is ignored is taken whole.
                child = self.visit(child, below, keep, ignoring and not (listed and ignored))
                if child.entries:
                    entries[name], children[name] = Entry(FOLDER, child.digest), child

        if len(folder.prunings) >= _PRUNINGS_PER_FOLDER:
            folder.prunings.clear()
        pruned = folder.prunings[coverage, path] = Folder.pruned(entries, children)
        return pruned
