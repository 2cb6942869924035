"""Fetching and authorising in one step. An outsider cannot tell hidden from absent."""

import re
from typing import NamedTuple, TypeVar

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError
from django.db.models import Model, QuerySet

from runs.errors import NotFound
from runs.models import Lane, Receipt, Request, Run, Tombstone
from runs.models.runs import place_of
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.reports.runs import SUMMARY_RELATIONS
from runs.snapshots.models import Snapshot

M = TypeVar("M", bound=Model)
_PRUNABLE = re.compile(r"/((?:run|iteration|conv)-[0-9a-f]+)")


class Pruned(NotFound):
    code = "pruned"

    def __init__(self, stone: Tombstone) -> None:
        super().__init__(
            f"{stone} was pruned on {stone.pruned_at:%Y-%m-%d}, being past the retention "
            "period. Every Receipt is kept."
        )


class Located(NamedTuple):
    """A Request's place in its Run. One that was reused from the start has no row."""

    run: Run
    position: int
    row: Request | None


def run_for(actor: Actor, run_id: str) -> Run:
    visible = Run.objects.filter(project__in=actor.projects()).select_related(*SUMMARY_RELATIONS)
    if run := visible.filter(pk=run_id).first():
        return run
    raise missing(actor, "Run", run_id)


def request_for(actor: Actor, request_id: str) -> Located:
    try:
        run_id, position = place_of(request_id)
        run = run_for(actor, run_id)
        if 0 <= position < run.eval_count and run.request_id(position) == request_id:
            return Located(run, position, Request.objects.filter(pk=request_id).first())
    except Pruned:
        raise
    except (NotFound, ValueError):
        pass
    raise _absent(f"Request {request_id}")


def receipt_for(actor: Actor, receipt_id: int) -> Receipt:
    visible = Receipt.objects.filter(project__in=actor.projects())
    return the_one(visible.filter(pk=receipt_id), f"Receipt {receipt_id}")


def lane_in(project: Project, name: str) -> Lane:
    return the_one(Lane.objects.open().filter(project=project, name=name), f"open Lane {name!r}")


def snapshot_in(project: Project, digest: str) -> Snapshot:
    return the_one(project.snapshots.filter(digest=digest), f"Snapshot {digest}")


def the_one(candidates: QuerySet[M], name: str) -> M:
    if found := candidates.first():
        return found
    raise _absent(name)


def missing(actor: Actor, kind: str, name: str) -> NotFound:
    """For a Run, an Iteration or a Convergence that was not found."""
    stone = Tombstone.objects.filter(project__in=actor.projects(), pk=name).first()
    return Pruned(stone) if stone else _absent(f"{kind} {name}")


def pruned_meanwhile(path: str, error: Exception) -> Pruned | None:
    """For a view that failed because what it had just found, and so may see, has gone."""
    if not isinstance(error, IntegrityError | ObjectDoesNotExist):
        return None
    stone = Tombstone.objects.filter(pk__in=_PRUNABLE.findall(path)).first()
    return Pruned(stone) if stone else None


def _absent(name: str) -> NotFound:
    return NotFound(f"There is no {name} that you can see.")
