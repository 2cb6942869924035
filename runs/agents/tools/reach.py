"""The files that a Key covers. Tools know of no others, so they cannot show any."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import NamedTuple

from runs.agents.conversation import Json
from runs.agents.tools.kit import Kit
from runs.agents.tools.results import ToolError
from runs.agents.tools.text import as_json, file_name
from runs.artifacts.components import reachable
from runs.artifacts.model import Input
from runs.artifacts.paths import follow, is_within, relative
from runs.artifacts.problems import quote
from runs.trees.tree import FOLDER, LINK, Entry, Source, Tree, join, walk

_MOST_CANDIDATES = 2000

Entries = Mapping[str, Entry]
"""Files and links by Snapshot path."""


class Reach:
    """Reads every covered tree when it is made, and no blob."""

    def __init__(self, kit: Kit, inputs: Json, source: Source) -> None:
        self.kit = kit
        self.source = source
        self.inputs = inputs_from(inputs)
        self._entries = _entries(self.inputs, source)
        self._loose = self._merged(
            name for name, each in self.inputs.items() if each.kind == "path"
        )
        viewed = {*kit.named, *(tool.place[0] for tool in kit.tools if tool.place)}
        self.views = {
            name: View(self, name, self._merged(self.with_parts(name)), self._loose)
            for name in viewed
        }

    def everything(self) -> dict[str, Entry]:
        return self._merged(self.inputs)

    def with_parts(self, name: str) -> list[str]:
        return sorted(reachable([name], lambda whole: self.kit.parts.get(whole, ())))

    def graph(self) -> list[str]:
        """A line of JSON for each Artifact, and for each Eval if the Key covers those."""
        paths, parts = self.kit.paths, self.kit.parts
        records = self.kit.project or [
            {
                "name": name,
                "kind": each.kind,
                "parts": {part: relative(paths[part], each.folder) for part in parts.get(name, ())},
            }
            for name, each in sorted(self.inputs.items())
            if name in paths
        ]
        return list(map(as_json, records))

    def _merged(self, names: Iterable[str]) -> dict[str, Entry]:
        return {path: entry for name in names for path, entry in self._entries[name].items()}


class View:
    """One Artifact with its parts. A model's paths start at the Artifact's folder."""

    def __init__(self, reach: Reach, name: str, own: Entries, loose: Entries) -> None:
        self.name = name
        self.reach = reach
        self.kind, self.folder, _, _ = reach.inputs[name]
        self._entries = {**loose, **own}
        self._links = links_among(self._entries)
        self.files = {path: self._through(path) for path in sorted(own)}
        """A link that leads to a file within reach is that file. Any other stays a link."""

    def shown(self, path: str) -> str:
        return relative(path, self.folder) or "."

    def locate(self, written: str) -> str:
        """The Snapshot path for a model's. It is not known to exist."""
        if written.startswith("/"):
            raise ToolError(f"Write paths from the folder of {self.name}, with no leading '/'.")
        path = posixpath.normpath(join(self.folder, written))
        return "" if path == "." else path

    def file(self, path: str) -> tuple[str, Entry]:
        """The file at `path`, with the path under which it counts as read."""
        end = self._end(path)
        if entry := self._entries.get(end):
            return path if path in self.files else end, entry
        if any(is_within(each, end) for each in self._entries):
            raise ToolError(f"{quote(self.shown(path))} is a folder. Name a file.")
        raise self._absence(path)

    def below(self, path: str) -> Entries:
        """The files and links at or below `path`. The top also has parts that lie elsewhere."""
        if path == self.folder:
            return self.files
        if path in self.files and self.files[path].is_file:
            return {path: self.files[path]}
        end = self._end(path)
        if found := {
            join(path, relative(each, end)): self._through(each)
            for each in sorted(self._entries)
            if is_within(each, end)
        }:
            return found
        raise self._absence(path)

    def blobs(self, entries: Iterable[Entry]) -> Mapping[str, bytes]:
        digests = {entry.ref for entry in entries}
        return self.reach.source.blobs(digests) if digests else {}

    def _through(self, path: str) -> Entry:
        entry = self._entries[path]
        end = follow(path, self._links).end if entry.kind == LINK else None
        return self._entries.get(end, entry) if end else entry

    def _end(self, path: str) -> str:
        if (end := follow(path, self._links).end) is None:
            raise self._absence(path)
        return end

    def _absence(self, path: str) -> ToolError:
        """The same words whether or not the Snapshot has something there."""
        if links := follow(path, self._links).links:
            link = f"{file_name(self.shown(links[-1]))} -> {file_name(self._links[links[-1]])}"
            return ToolError(f"This link leads to no file of {self.name}:", link)
        shown = self.shown(path)
        advice = f"{self.name} has no such file or folder. Paths start at its own folder."
        names = [self.shown(each) for each in islice(self.files, _MOST_CANDIDATES)]
        near = "\n".join(map(file_name, get_close_matches(shown[-200:], names)))
        return ToolError(f"{advice} These are near:" if near else advice, near)


def inputs_from(data: Json) -> dict[str, Input]:
    return {name: Input(*fields) for name, fields in data.items()}


def links_among(entries: Entries) -> dict[str, str]:
    return {path: entry.ref for path, entry in entries.items() if entry.kind == LINK}


def _entries(inputs: Mapping[str, Input], source: Source) -> dict[str, dict[str, Entry]]:
    names = [name for name, each in inputs.items() if each.files]
    entries: dict[str, dict[str, Entry]] = {name: {} for name in inputs}
    for path, entry in walk(_Forest(source, [inputs[name].files or "" for name in names]), _TOP):
        if entry.kind != FOLDER:
            index, _, below = path.partition("/")
            name = names[int(index)]
            entries[name][join(inputs[name].folder, below)] = entry
    return entries


_TOP = "top"


class _Forest(NamedTuple):
    """Many trees under one, so that a thousand parts cost no more queries than the deepest."""

    source: Source
    roots: Sequence[str]

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        if _TOP in digests:
            return {_TOP: {str(index): Entry(FOLDER, ref) for index, ref in enumerate(self.roots)}}
        return self.source.trees(digests)

    def blobs(self, digests: Collection[str]) -> Mapping[str, bytes]:
        return self.source.blobs(digests)
