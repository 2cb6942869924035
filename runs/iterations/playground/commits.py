"""As much of git as a playground needs, in memory. A commit holds only what it changed."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher, unified_diff

from runs.artifacts.problems import quote
from runs.errors import Conflict
from runs.iterations.playground.records import Changes


@dataclass(frozen=True, eq=False)
class Commit:
    sha: str
    message: str
    changes: Changes
    """Against the first parent."""
    parents: tuple["Commit", ...] = field(repr=False)
    depth: int

    def files(self) -> dict[str, str]:
        line = [self]
        while line[-1].parents:
            line.append(line[-1].parents[0])
        latest = {path: text for each in reversed(line) for path, text in each.changes.items()}
        return {path: text for path, text in latest.items() if text is not None}


def commit(message: str, changes: Changes, *parents: Commit) -> Commit:
    """The same history always has the same shas."""
    content = json.dumps([message, changes, [parent.sha for parent in parents]], sort_keys=True)
    depth = max((parent.depth + 1 for parent in parents), default=0)
    return Commit(
        hashlib.sha256(content.encode()).hexdigest()[:40], message, changes, parents, depth
    )


def merge(message: str, base: Commit, head: Commit) -> Commit:
    """A merge commit on `base`. As in git, changes to the same or to adjacent lines conflict."""
    before, ours, theirs = _at_fork(base, head), base.files(), head.files()
    changes = {
        path: _merged(path, before.get(path), ours.get(path), theirs.get(path))
        for path in sorted(before.keys() | theirs.keys())
        if theirs.get(path) not in (before.get(path), ours.get(path))
    }
    return commit(message, changes, base, head)


def diff(base: Commit, head: Commit) -> str:
    """What `head` has changed since it left `base`."""
    before, after = _at_fork(base, head), head.files()
    lines: list[str] = []
    for path in sorted(before.keys() | after.keys()):
        old, new = (side.get(path, "").splitlines() for side in (before, after))
        lines += unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm="")
    return "\n".join(lines)


def _at_fork(base: Commit, head: Commit) -> dict[str, str]:
    fork = max(_history(base) & _history(head), key=lambda c: (c.depth, c.sha), default=None)
    return fork.files() if fork else {}


def _history(tip: Commit) -> set[Commit]:
    seen, waiting = set(), [tip]
    while waiting:
        if (each := waiting.pop()) not in seen:
            seen.add(each)
            waiting += each.parents
    return seen


def _merged(path: str, before: str | None, ours: str | None, theirs: str | None) -> str | None:
    if ours == before:
        return theirs
    conflict = Conflict(f"The merge has a conflict in {quote(path)}.")
    if before is None or ours is None or theirs is None:
        raise conflict
    lines = before.splitlines(keepends=True)
    pieces: list[str] = []
    done = 0
    for start, end, text in sorted({*_edits(lines, ours), *_edits(lines, theirs)}):
        if pieces and start <= done:
            raise conflict
        pieces += [*lines[done:start], text]
        done = end
    return "".join(pieces + lines[done:])


def _edits(lines: list[str], changed: str) -> Iterator[tuple[int, int, str]]:
    new = changed.splitlines(keepends=True)
    for tag, start, end, new_start, new_end in SequenceMatcher(None, lines, new).get_opcodes():
        if tag != "equal":
            yield start, end, "".join(new[new_start:new_end])
