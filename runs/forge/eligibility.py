"""Which Runs may speak for a commit. That is settled as a Run is submitted."""

import re
from datetime import datetime

from runs.artifacts.model import PROTECTED_CRITERIA
from runs.forge.models import Candidate, CommitStatus, Forge
from runs.models import Run
from runs.options import Origin, RunOptions
from runs.projects.access import Actor
from runs.snapshots.store import Store
from runs.trees.tree import find

_SUBMODULE = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s])', re.MULTILINE)
_LARGEST_GITMODULES = 256 * 1024
_UNTRUSTED = "It repeats the Run of someone who can no longer start a trusted one."


def enter(actor: Actor, run: Run) -> None:
    """Call it in the transaction that saves the Run, so that an earlier success ends with it."""
    if run.options.get("origin") and (forge := Forge.objects.filter(pk=run.project_id).first()):
        _save(forge, run, _objection(actor, run, forge), run.created_at)


def enter_repeat(run: Run, original: Run) -> None:
    if first := Candidate.objects.select_related("forge").filter(run=original).first():
        objection = first.objection or ("" if run.trusted else _UNTRUSTED)
        _save(first.forge, run, objection, first.submitted_at)


def _save(forge: Forge, run: Run, objection: str, submitted_at: datetime) -> None:
    status = None
    if not objection:
        status, _ = forge.statuses.get_or_create(commit=run.options["origin"]["commit"])
        CommitStatus.objects.filter(pk=status.pk).ask()
    Candidate.objects.create(
        run=run, forge=forge, status=status, objection=objection, submitted_at=submitted_at
    )


def _objection(actor: Actor, run: Run, forge: Forge) -> str:
    options = RunOptions(**run.options)
    origin = options.origin
    assert origin
    if not actor.is_ci:
        return "Its token was not made with --ci."
    if (origin.repository or forge.repository).lower() != forge.repository.lower():
        return f"It is from {origin.repository}, and the Project posts to {forge.repository}."
    if options.chosen:
        return "It selected some Evals, not all."
    if options.profile:
        return f"It used the profile {options.profile}, not the default ones."
    is_protected = any(eval_id == PROTECTED_CRITERIA for eval_id, *_ in run.agenda.evals)
    if not is_protected or run.created_at < forge.created_at:
        return "It began before commit statuses were turned on."
    return _missing_files(run, origin)


def _missing_files(run: Run, origin: Origin) -> str:
    if not origin.clean:
        return origin.difference or "Its origin does not say that the checkout was clean."
    # `git archive` and a default checkout in CI both leave submodules out, and look clean.
    store, root = Store(run.project_id), run.snapshot.digest
    listing = find(store, root, ".gitmodules")
    if not (listing and listing.is_file):
        return ""
    if listing.size > _LARGEST_GITMODULES:
        return "Its .gitmodules is too large to check that the submodules are there."
    for path in _SUBMODULE.findall(
        store.blobs([listing.ref])[listing.ref].decode(errors="replace")
    ):
        if not find(store, root, path.strip("/")):
            return f"Its Snapshot lacks the submodule {path!r}."
    return ""
