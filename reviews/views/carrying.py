"""Finding where a comment belongs now that its file has changed."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from reviews.answers import Comment
from runs.snapshots.store import Store
from runs.trees.limits import MIB
from runs.trees.tree import Entry
from runs.viewers.edits import Edit, edits
from runs.viewers.places import NEW

_LARGEST_FILE = 2 * MIB
_BYTES_IN_ALL = 16 * MIB


class Carried(NamedTuple):
    comment: Comment
    outdated: bool = False
    """What it points at has changed since it was written."""
    quote: str = ""
    """Its line as it was then, if that is outdated."""


def line_after(changes: Sequence[Edit], line: int) -> tuple[int, bool]:
    """Where a line, counted from 0, ends up; and whether it was itself replaced or removed."""
    shift = 0
    for old, new in changes:
        if line < old.start:
            break
        if line in old:
            return min(new.start + line - old.start, max(new.stop - 1, new.start)), True
        shift = new.stop - old.stop
    return line + shift, False


def carry(store: Store, comments: Sequence[Comment], files: Mapping[str, Entry]) -> list[Carried]:
    """Each in its place in `files`. One that cannot be followed is left on the whole file."""

    def newer(comment: Comment) -> Entry | None:
        entry = files.get(comment.path)
        is_stale = entry and entry.is_file and comment.blob not in (None, entry.ref)
        return entry if is_stale and comment.side == NEW else None

    pairs = [(c.blob or "", entry.ref) for c in comments if c.line and (entry := newer(c))]
    lines = _lines(store, {digest for pair in pairs for digest in pair})
    compared = cache(lambda old, new: edits(lines[old], lines[new]))

    def carried(comment: Comment) -> Carried:
        if not (entry := newer(comment)):
            return Carried(comment)
        if not comment.line:
            return Carried(comment, outdated=True)
        old, new = lines.get(comment.blob or "", []), lines.get(entry.ref, [])
        if comment.line > len(old) or not new:
            return Carried(comment.model_copy(update={"line": None}), outdated=True)
        line, outdated = line_after(compared(comment.blob, entry.ref), comment.line - 1)
        moved = comment.model_copy(update={"line": min(line + 1, len(new)), "blob": entry.ref})
        quote = old[comment.line - 1].decode(errors="replace").strip() if outdated else ""
        return Carried(moved, outdated, quote)

    return list(map(carried, comments))


def _lines(store: Store, digests: set[str]) -> dict[str, list[bytes]]:
    chosen, room = [], _BYTES_IN_ALL
    for digest, size in sorted(store.sizes(digests).items()):
        if size <= min(_LARGEST_FILE, room):
            chosen.append(digest)
            room -= size
    blobs = store.blobs(chosen)
    return {digest: blob.removesuffix(b"\n").split(b"\n") for digest, blob in blobs.items()}
