"""Fetching and authorising in one step. An outsider cannot tell hidden from absent."""

from django.utils import timezone

from runs.errors import NotFound
from runs.iterations.models import Baseline, Cell, Iteration, Share
from runs.lookups import missing, the_one
from runs.projects.access import Actor
from runs.projects.models import Project

PINNED = "pinned"


def iteration_for(actor: Actor, iteration_id: str) -> Iteration:
    visible = Iteration.objects.light().filter(project__in=actor.projects())
    found = visible.select_related("project", "submitter", "snapshot").filter(pk=iteration_id)
    if iteration := found.first():
        return iteration
    raise missing(actor, "Iteration", iteration_id)


def cell_in(iteration: Iteration, position: int) -> Cell:
    return the_one(iteration.cells.filter(position=position), f"cell {position} of {iteration}")


def pinned_in(project: Project) -> Iteration | None:
    pinned = Baseline.objects.filter(project=project).values("iteration")
    return project.iterations.light().filter(pk__in=pinned).first()


def baseline_of(project: Project) -> Iteration:
    if pinned := pinned_in(project):
        return pinned
    raise NotFound(f"{project} has no pinned baseline.", code="no_baseline")


def baseline_for(candidate: Iteration, name: str) -> Iteration:
    """The Iteration of the same Project that has this id, or that is `pinned`."""
    project = candidate.project
    if name == PINNED:
        return baseline_of(project)
    return the_one(project.iterations.light().filter(pk=name), f"Iteration {name} in {project}")


def share_in(iteration: Iteration, share_id: int) -> Share:
    return the_one(iteration.shares.filter(pk=share_id), f"share link {share_id}")


def share_for(secret: str) -> Share:
    if share := Share.objects.usable(timezone.now()).filter(digest=Share.digest_of(secret)).first():
        return share
    raise NotFound("This link has expired, was revoked, or is mistyped. Ask for a new one.")
