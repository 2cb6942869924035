"""Starting, cancelling and importing Iterations."""

from runs.iterations.models import Iteration
from runs.projects.access import Actor
from runs.projects.models import Project, Role


def start_iteration(
    actor: Actor,
    project: Project,
    digest: str,
    manifest: str | None = None,
    working_dir: str = "",
    root: str | None = None,
) -> Iteration:
    raise NotImplementedError


def import_iteration(actor: Actor, project: Project, name: str, content: bytes) -> Iteration:
    raise NotImplementedError


def may_cancel(actor: Actor, iteration: Iteration) -> bool:
    own = iteration.submitter_id == actor.user.pk
    return actor.has_role(iteration.project, Role.MEMBER if own else Role.MAINTAINER)


def cancel_iteration(actor: Actor, iteration: Iteration) -> None:
    raise NotImplementedError
