"""Why an Eval's Key is no longer that of its last Receipt."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from runs.models import Receipt
from runs.models.covers import Inputs
from runs.trees.tree import FOLDER, Source, Tree, compare, join

MOST_FILES = 50
_OF_SETUPS = "setup", "toolchain"


class Judged(NamedTuple):
    criteria: Mapping[str, Any]
    inputs: Inputs


class FileChange(NamedTuple):
    mark: str
    """`+` for a new file, `-` for a deleted one, and empty for an edit."""
    path: str


def judged_by(receipts: Iterable[int]) -> dict[str, Judged]:
    """By Eval."""
    judged = Receipt.objects.only("eval", "criteria", "covers")
    return {
        receipt.eval: Judged(receipt.criteria, receipt.inputs)
        for receipt in Receipt.with_inputs(judged.filter(id__among=receipts))
    }


class Overlay:
    """Trees that are not stored yet, in front of those that are."""

    def __init__(self, new: Mapping[str, Tree], stored: Source) -> None:
        self.new, self.stored = new, stored
        self.blobs = stored.blobs

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        found = {digest: self.new[digest] for digest in digests if digest in self.new}
        return {**found, **self.stored.trees(set(digests) - found.keys())}


def changed_files(
    source: Source, folder: str, old_files: str | None, new_files: str | None
) -> Iterator[FileChange]:
    for path, *entries in compare(source, old_files, new_files):
        old, new = (bool(entry and entry.kind != FOLDER) for entry in entries)
        if old or new:
            yield FileChange("" if old and new else "+" if new else "-", join(folder, path))


class Differ:
    """Many Evals name the same changed Artifact, so its files are compared only once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._files = cache(self._list_files)

    def describe(self, target: str, old: Judged, new: Judged) -> list[str]:
        """Files as `path`, `+path` or `-path`; those of another Artifact after its name."""
        criteria = sorted({*old.criteria, *new.criteria})
        changes = [
            f"criteria: {name}"
            for name in criteria
            if old.criteria.get(name) != new.criteria.get(name)
        ]
        for name in sorted({*old.inputs, *new.inputs}, key=lambda name: (name != target, name)):
            before, after = old.inputs.get(name), new.inputs.get(name)
            # A setup and a toolchain are called `setup:NAME` and `toolchain:NAME`.
            kind = (before or after or [""])[0]
            title = name.replace(":", " ") if kind in _OF_SETUPS else f"dependency {name}"
            if before is None or after is None:
                changes.append(f"{'+' if after else '-'}{title}")
            else:
                prefix = "" if name == target else f"{title}: "
                changes += [prefix + change for change in self._compare(before, after)]
        return changes

    def _compare(self, before: Sequence[Any], after: Sequence[Any]) -> list[str]:
        (_, old_folder, old_print, old_files), (kind, folder, new_print, new_files) = before, after
        if kind == "toolchain":
            return [f"{old_print} -> {new_print}"] if old_print != new_print else []
        changes = [f"moved from {old_folder or '.'}"] if old_folder != folder else []
        if old_print != new_print:
            changes += self._files(folder, old_files, new_files) or ["fingerprint"]
        return changes

    def _list_files(self, folder: str, old_files: str | None, new_files: str | None) -> list[str]:
        changes = changed_files(self._source, folder, old_files, new_files)
        listed = [mark + path for mark, path in islice(changes, MOST_FILES)]
        more = sum(1 for _ in changes)
        return [*listed, f"and {more:,} more files"] if more else listed
