"""What differs between the Requests of a review and the earlier versions of each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from runs.artifacts.model import file_of
from runs.models import Receipt, Request
from runs.models.covers import Inputs
from runs.trees.tree import Source
from runs.viewers.changes import Change, compare
from runs.views.covered import CoveredFile, changed_between

Baselines = Mapping[str, Receipt]
"""By Request id. Their inputs are loaded, as are those of the Requests."""

_CRITERIA = {
    "payload": "instruction",
    "pass_schema": "pass schema",
    "fail_schema": "fail schema",
    "approvals": "number of approvals",
    "reviewers": "list of reviewers",
}


class Delta(NamedTuple):
    changes: list[Change]
    notes: list[str]
    """Changes that no file shows."""
    former_instruction: str | None
    """If it differs. The earlier verdict then answered another question."""


def whole(source: Source, requests: Sequence[Request]) -> list[Change]:
    """Every file that their Keys cover, the target's first."""
    inputs = {name: each for request in requests for name, each in _inputs(request).items()}
    files = changed_between(source, {}, inputs, "")
    changes = {file.path: Change.unchanged(file.path, file.new) for file in files if file.new}
    return _ordered(changes.values(), files)


def delta_of(source: Source, requests: Sequence[Request], baselines: Baselines) -> Delta:
    """A file of an `each` that has no earlier version counts as added."""
    old: dict[str, Sequence[Any]] = {}
    new: dict[str, Sequence[Any]] = {}
    for request in requests:
        now = _inputs(request)
        baseline = baselines.get(request.pk)
        then = _inputs(baseline) if baseline else {}
        for name in {*then, *now} if baseline else filter(_is_own, now):
            if then.get(name) != now.get(name) and name not in old and name not in new:
                old |= {name: then[name]} if name in then else {}
                new |= {name: now[name]} if name in now else {}
    files = changed_between(source, old, new, "")
    pairs = [(baselines[each.pk], each) for each in requests if each.pk in baselines]
    with_files = {file.artifact for file in files}
    notes = [note for pair in pairs for note in _notes(*pair, with_files)]
    former = (_instruction(then) for then, now in pairs if _instruction(then) != _instruction(now))
    changes = _ordered(_with_renames(source, files), files)
    return Delta(changes, list(dict.fromkeys(notes)), next(former, None))


def has_same_files(receipt: Receipt, request: Request) -> bool:
    then, now = (
        {name: files or fingerprint for name, (*_, fingerprint, files) in each.inputs.items()}
        for each in (receipt, request)
    )
    return then == now and any(now.values())


def _inputs(subject: Receipt | Request) -> Inputs:
    """The target is renamed, since the files of an `each` all have it, each with its own tree."""
    target, own = subject.eval.partition("/")[0], f":{file_of(subject.eval) or ''}"
    return {own if name == target else name: each for name, each in subject.inputs.items()}


def _is_own(name: str) -> bool:
    return name.startswith(":")


def _with_renames(source: Source, files: Sequence[CoveredFile]) -> list[Change]:
    edited = {f.path: Change(f.path, f.old_path, f.old, f.new) for f in files if f.old and f.new}
    gone = {f.old_path: f.old for f in files if f.old and not f.new}
    come = {f.path: f.new for f in files if f.new and not f.old and f.path not in edited}
    return [*edited.values(), *compare(source, gone, come)]


def _ordered(changes: Iterable[Change], files: Sequence[CoveredFile]) -> list[Change]:
    """The target's first, and a folder's files together."""
    own = {path for file in files if _is_own(file.artifact) for path in (file.path, file.old_path)}

    def place(change: Change) -> tuple[bool, list[str], str]:
        *folders, name = change.path.split("/")
        return change.path not in own, folders, name

    return sorted(changes, key=place)


def _instruction(subject: Receipt | Request) -> str:
    return str(subject.criteria.get("payload", {}).get("instruction", ""))


def _notes(old: Receipt, new: Request, with_changed_files: set[str]) -> Iterator[str]:
    for name in sorted({*old.criteria, *new.criteria}):
        if old.criteria.get(name) != new.criteria.get(name):
            yield f"The {_CRITERIA.get(name, name)} changed."
    then, now = _inputs(old), _inputs(new)
    for name in sorted({*then, *now}):
        before, after = then.get(name), now.get(name)
        title = new.eval.partition("/")[0] if _is_own(name) else name
        if not (before and after):
            yield f"It {'now' if after else 'no longer'} covers {title}."
            continue
        (_, old_folder, old_print, _), (_, folder, fingerprint, files) = before, after
        if old_folder != folder:
            yield f"{title} moved from {old_folder or '.'} to {folder or '.'}."
        if old_print != fingerprint and name not in with_changed_files:
            yield f"The fingerprint of {title} changed."
        elif not (fingerprint or files):
            yield f"{title} has no fingerprint, so what changed in it is not known."
