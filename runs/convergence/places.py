"""Where a Finding points, and whether what is there has changed."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from runs.convergence.rules.findings import Finding, allegation, digest, identity
from runs.convergence.rules.items import Item


class Places:
    """`files` has the digest of each file that the panel could read, by its path from `folder`."""

    def __init__(self, items: Sequence[Item], folder: str, files: Mapping[str, str]) -> None:
        self.items = {item.id: item for item in items}
        self.sources = {item.id: digest(item.path, item.text) for item in items}
        self.files = {item.path: self.sources[item.id] for item in items if item.path} | {**files}
        self._folder = folder
        self._by_path = {self._in_snapshot(item.path): item for item in items if item.path}
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.files):
            self._by_name[posixpath.basename(path)].append(path)

    def locate(self, item_id: str, finding: Finding) -> tuple[Item, dict[str, Any]]:
        """The item in which to show it, and its place in the Snapshot."""
        item, line = self.items[item_id], None
        if location := finding.location:
            # Models are told paths from the folder, but some write them from the top.
            paths = self._in_snapshot(location.file), posixpath.normpath(location.file)
            if item.path is None or self._in_snapshot(item.path) == paths[0]:
                line = location.line
            elif named := self._by_path.get(paths[0]) or self._by_path.get(paths[1]):
                item, line = named, location.line
        return item, {"file": self._in_snapshot(item.name), "line": line}

    def subject(self, item_id: str, finding: Finding) -> str:
        """The same for the same words about the same content."""
        return identity(self._content(item_id, finding), finding)

    def allegation(self, item_id: str, finding: Finding) -> str:
        """Also depends on its severity and its evidence."""
        return allegation(self._content(item_id, finding), finding)

    def _content(self, item_id: str, finding: Finding) -> str:
        """Whole files, since a line that is harmless may stop being so when another one changes."""
        written = finding.location.file if finding.location else None
        if written is None or written == self.items[item_id].path:
            return self.sources[item_id]
        # It may be a path from another Artifact's folder, so each file of that name counts.
        namesakes = self._by_name.get(posixpath.basename(written), ())
        return digest(self.sources[item_id], [self.files[path] for path in namesakes])

    def _in_snapshot(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._folder, path))
