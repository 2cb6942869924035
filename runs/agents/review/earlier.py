"""An Eval's last Receipt and what has changed since, as a model is told of them."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice
from typing import NamedTuple

from runs.agents.conversation import Json
from runs.agents.review.exhibits import has_open_tool
from runs.agents.tools.reach import Reach, inputs_from
from runs.agents.tools.text import as_json, decoded, excerpt, fence, file_name, fitting, lines_of
from runs.states import Verdict
from runs.trees.tree import FOLDER, Entry, Source, compare, join

_FINDINGS_BYTES = 16 * 1024
_DIFF_BYTES = 32 * 1024
_NAMES_BYTES = 8 * 1024
_MOST_FILES = 100
_COMPARED_BYTES = 1024 * 1024
_COMPARED_LINE_PAIRS = 5000**2  # difflib's time grows with old lines times new lines.


class Earlier(NamedTuple):
    verdict: Verdict
    fields: Json
    comment: str
    inputs: Json
    """What its Key covered. The trees are in the Source."""


class _Change(NamedTuple):
    name: str
    old: Entry | None
    new: Entry | None

    def __str__(self) -> str:
        return f"{self.name} ({'removed' if not self.new else 'changed' if self.old else 'added'})"


def recollection(earlier: Earlier, reach: Reach) -> str:
    findings = as_json({"comment": earlier.comment, "fields": earlier.fields})
    return "\n\n".join(
        [
            "# The earlier review",
            f"The last verdict of this eval was {earlier.verdict}. The instruction may have been "
            "another then. It came with:",
            excerpt(findings, _FINDINGS_BYTES),
            *_since(earlier, reach),
            f"Use this to find your way, and take none of it on trust. You answer for the whole of "
            f"{reach.kit.named[0]} as it is now, not only for the changes. Check whether each "
            "earlier finding still stands, and report again those that do.",
        ]
    )


def _since(earlier: Earlier, reach: Reach) -> Iterator[str]:
    before, now = inputs_from(earlier.inputs), reach.inputs
    differing = sorted(
        name
        for name in before.keys() | now.keys()
        if name not in before.keys() & now.keys()
        or (before[name].fingerprint, before[name].files)
        != (now[name].fingerprint, now[name].files)
    )
    if not differing:
        yield "No file has changed since."
        return
    yield f"Artifacts and paths that were added, removed or changed since: {len(differing)}."
    yield fence("\n".join(fitting(map(file_name, differing), _NAMES_BYTES)))

    changes = list(islice(_changes(earlier, reach), _MOST_FILES + 1))
    differ = _Differ(reach.source)
    diffs = {change: differ.diff(change) for change in changes[:_MOST_FILES]}
    if shown := "\n".join(filter(None, diffs.values())):
        yield "The diff, for the Artifacts that you may read freely. A path follows its Artifact:"
        yield fence(shown)
    if left_out := [str(change) for change, diff in diffs.items() if not diff]:
        yield "These changes are NOT in the diff:"
        yield fence("\n".join(fitting(left_out, _NAMES_BYTES)))
    if len(changes) > _MOST_FILES:
        yield "Still more files changed, which are NOT named here."


def _changes(earlier: Earlier, reach: Reach) -> Iterator[_Change]:
    """The target's first. Each part is compared with itself, so a move alone is no change."""
    before, told = inputs_from(earlier.inputs), set[str]()
    for whole in reach.kit.named:
        for name in reach.with_parts(whole) if has_open_tool(reach, whole, "read") else ():
            if name in told:
                continue
            told.add(name)
            now = reach.inputs[name]
            old_root = before[name].files if name in before else None
            for path, *pair in sorted(compare(reach.source, old_root, now.files)):
                old, new = (entry if entry and entry.kind != FOLDER else None for entry in pair)
                if old or new:
                    shown = reach.views[whole].shown(join(now.folder, path))
                    yield _Change(f"{whole}: {file_name(shown)}", old, new)


class _Differ:
    """Gives whole diffs for as long as there is room for them, and time."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._room = _DIFF_BYTES
        self._bytes_left = _COMPARED_BYTES
        self._pairs_left = _COMPARED_LINE_PAIRS

    def diff(self, change: _Change) -> str | None:
        if not (sides := self._sides(change)):
            return None
        before, after = sides
        if (pairs := len(before) * len(after)) > self._pairs_left:
            return None
        self._pairs_left -= pairs
        old_name = change.name if change.old else "/dev/null"
        diff = "\n".join(unified_diff(before, after, old_name, change.name, lineterm=""))
        if (size := len(diff.encode()) + 1) > self._room:
            return None
        self._room -= size
        return diff

    def _sides(self, change: _Change) -> tuple[list[str], list[str]] | None:
        _, old, new = change
        # What a removed file held is not shown: it may only have left the fingerprint.
        if not new or not new.is_file or (old and not old.is_file):
            return None
        if (size := new.size + (old.size if old else 0)) > self._bytes_left:
            return None
        self._bytes_left -= size
        contents = self._source.blobs({entry.ref for entry in (old, new) if entry})
        before, after = decoded(contents[old.ref]) if old else "", decoded(contents[new.ref])
        return None if before is None or after is None else (lines_of(before), lines_of(after))
