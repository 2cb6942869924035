"""What changed since an Eval last passed, and why it last failed."""

from collections.abc import Iterator
from typing import NamedTuple

from runs.models import Receipt, Request
from runs.projects.models import Project
from runs.snapshots.store import Store
from runs.states import Verdict
from runs.views.covered import CoveredFile, changed_between

_CRITERIA = {"payload": "instruction", "pass_schema": "pass schema", "fail_schema": "fail schema"}


class Delta(NamedTuple):
    since: Receipt
    files: list[CoveredFile]
    notes: list[str]
    """Changes that no file shows."""


class Rejection(NamedTuple):
    receipt: Receipt
    same_files: bool
    passed_since: bool


def rejection_of(project: Project, request: Request) -> Rejection | None:
    """A revoked RED counts here: its reasons may still be true."""
    receipts = project.receipts.filter(eval=request.eval).order_by("pk")
    reds = receipts.filter(verdict=Verdict.RED).select_related("author", "revocation", "run__lane")
    if (red := reds.defer("run__reused").last()) is None:
        return None
    then, now = _contents(red), _contents(request)
    passes = receipts.filter(verdict=Verdict.GREEN, revocation=None, pk__gt=red.pk)
    return Rejection(red, then == now and any(now.values()), passes.exists())


def delta_of(store: Store, request: Request) -> Delta | None:
    """A revoked GREEN vouches for nothing, so the comparison reaches back past it."""
    passes = Receipt.objects.filter(
        project=store.project_id, eval=request.eval, verdict=Verdict.GREEN, revocation=None
    )
    if request.execution_id:
        passes = passes.exclude(execution=request.execution_id)
    since = passes.select_related("author").order_by("pk").last()
    if since is None:
        return None
    files = changed_between(store, since.inputs, request.inputs, request.eval.partition("/")[0])
    return Delta(since, files, list(_notes(since, request, {file.artifact for file in files})))


def _contents(subject: Receipt | Request) -> dict[str, str | None]:
    return {name: files or fingerprint for name, (*_, fingerprint, files) in subject.inputs.items()}


def _notes(old: Receipt, new: Request, with_changed_files: set[str]) -> Iterator[str]:
    for name in sorted({*old.criteria, *new.criteria}):
        if old.criteria.get(name) != new.criteria.get(name):
            yield f"The {_CRITERIA.get(name, name)} changed."
    for name in sorted({*old.inputs, *new.inputs}):
        before, after = old.inputs.get(name), new.inputs.get(name)
        if not (before and after):
            yield f"It {'now' if after else 'no longer'} covers {name}."
            continue
        (_, old_folder, old_print, _), (_, folder, fingerprint, _) = before, after
        if old_folder != folder:
            yield f"{name} moved from {old_folder or '.'} to {folder or '.'}."
        if old_print != fingerprint and name not in with_changed_files:
            yield f"The fingerprint of {name} changed."
