"""Playing the scenes through the real actions and the real worker."""

import logging

from artifactize.demo.convergence import add_convergence
from artifactize.demo.files import altered_archive
from artifactize.demo.iterations import add_comparison, add_iterations
from artifactize.demo.scenes import PREVIOUS_RELEASE, SCENES, Answer, Scene
from artifactize.demo.waiting import await_end
from reviews.actions import claim, submit
from runs.actions.runs import submit_run
from runs.errors import Refusal
from runs.lookups import request_for
from runs.models import Run
from runs.options import RunOptions
from runs.projects.access import Actor
from runs.projects.actions import ensure_member, ensure_user
from runs.projects.models import Project, Role
from runs.snapshots.actions import upload_archive

logger = logging.getLogger(__name__)


def make_history(project: Project) -> None:
    """Each scene has a request key, so a start that was cut short is taken up where it stopped."""
    if project.runs.filter(request_key=_request_key(SCENES[-1])).exists():
        return
    author = _sample_account(project, "sample-author", Role.MAINTAINER)
    reviewer = _sample_account(project, "sample-reviewer", Role.MEMBER)
    try:
        add_iterations(author, project)
        add_comparison(author, project)
        add_convergence(author, project)
        for scene in SCENES:
            run = _verify(author, project, scene)
            if scene.answer:
                _sign_off(reviewer, run, scene.answer)
    except Refusal as refusal:
        logger.warning("The demo's history is unfinished until the next start. %s", refusal)


def _sample_account(project: Project, name: str, role: Role) -> Actor:
    user = ensure_user(name)
    ensure_member(project, user, role)
    return Actor(user)


def _request_key(scene: Scene) -> str:
    return f"demo:{scene.name}"


def _verify(author: Actor, project: Project, scene: Scene) -> Run:
    snapshot = upload_archive(author, project, altered_archive([*PREVIOUS_RELEASE, *scene.edits]))
    options = RunOptions(
        lane=scene.lane, reuse_only=list(scene.reuse_only), request_key=_request_key(scene)
    )
    run = submit_run(author, project, snapshot.digest, options).run
    await_end(run)
    return run


def _sign_off(reviewer: Actor, run: Run, answer: Answer) -> None:
    for request in run.requests.waiting_for_people():
        located = request_for(reviewer, request.pk)
        claim(reviewer, located)
        submit(reviewer, located, answer.verdict, dict(answer.fields), answer.comment)
