"""Content that git left out of a checkout: unfetched LFS files and empty submodules.

A verdict on the placeholder would say nothing about the real thing.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from runs.artifacts.coverage import Coverage
from runs.artifacts.folders import Folder, Landmarks
from runs.artifacts.paths import is_within, parent
from runs.artifacts.problems import Problem
from runs.trees.limits import Limits
from runs.trees.tree import Source, join

_POINTER = re.compile(
    rb"version https://(git-lfs|hawser)\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}"
)
_POINTER_BYTES = range(120, 1024)
_BLOBS_PER_READ = 5000
_LFS_RULE = re.compile(r"^[ \t]*[^#\s].*\bfilter=lfs\b", re.MULTILINE)
_SUBMODULE_PATH = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s/])', re.MULTILINE)


class Submodule(NamedTuple):
    path: str
    declared_in: str
    line: int


class Placeholders:
    def __init__(self, source: Source, limits: Limits, landmarks: Landmarks) -> None:
        self._source = source
        self._lfs_folders: list[str] = []
        self._submodules: list[Submodule] = []
        files = {
            path: entry
            for path, entry in landmarks
            if entry.is_file and f"/{path}".endswith(("/.gitattributes", "/.gitmodules"))
        }
        for path, entry in files.items():
            limits.check("declaration_bytes", entry.size, path)
        contents = source.blobs({entry.ref for entry in files.values()}) if files else {}
        for path, entry in files.items():
            text = contents[entry.ref].decode("utf-8-sig", errors="replace")
            if path.endswith(".gitmodules"):
                self._submodules += [
                    Submodule(join(parent(path), match[1]), path, number)
                    for number, line in enumerate(text.split("\n"), start=1)
                    if (match := _SUBMODULE_PATH.match(line))
                ]
            elif _LFS_RULE.search(text):
                self._lfs_folders.append(parent(path))

    def problems(self, root: Folder, covered: Mapping[Coverage, Folder]) -> Iterator[Problem]:
        """The placeholders among covered files, given as the pruned tree of each Coverage."""
        for path, file, line in self._submodules:
            if not root.find(path) and any(coverage.includes(path) for coverage in covered):
                message = f"The submodule {path} is empty. Run `git submodule update --init`."
                yield Problem(file, line, "path", message)
        for path in self._pointers(covered):
            yield Problem(
                path, 1, "", "This is a Git LFS pointer, not the file. Run `git lfs pull`."
            )

    @property
    def possible(self) -> bool:
        return bool(self._lfs_folders or self._submodules)

    def _pointers(self, covered: Mapping[Coverage, Folder]) -> set[str]:
        searched: dict[str, list[Folder]] = {}
        for coverage, files in covered.items():
            for lfs in self._lfs_folders:
                if is_within(coverage.folder, lfs):
                    searched.setdefault(coverage.folder, []).append(files)
                elif is_within(lfs, coverage.folder):
                    below = files.descend(lfs.removeprefix(coverage.folder).lstrip("/"))
                    searched.setdefault(lfs, []).append(below)
        self._search(folder for folders in searched.values() for folder in folders)
        return {
            join(path, pointer)
            for path, folders in searched.items()
            for folder in folders
            for pointer in folder.pointers or ()
        }

    def _search(self, tops: Iterable[Folder]) -> None:
        """Set `pointers` on each Folder that lacks it, so that an unchanged one is read once."""
        unsearched = [folder for folder in tops if folder.pointers is None]
        for folder in unsearched:
            unsearched += [child for child in folder.children.values() if child.pointers is None]
        small = list(
            {
                entry.ref
                for folder in unsearched
                for entry in folder.entries.values()
                if entry.size in _POINTER_BYTES
            }
        )
        pointers = {
            digest
            for start in range(0, len(small), _BLOBS_PER_READ)
            for digest, blob in self._source.blobs(small[start : start + _BLOBS_PER_READ]).items()
            if _POINTER.match(blob)
        }
        for folder in reversed(unsearched):
            own = [name for name, entry in folder.entries.items() if entry.ref in pointers]
            below = [
                f"{name}/{path}"
                for name, child in folder.children.items()
                for path in child.pointers or ()
            ]
            folder.pointers = (*own, *below)
