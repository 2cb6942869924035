"""Playing the scenes through the real actions and the real worker."""

import logging
import time

from artifactize.demo.files import altered_archive
from artifactize.demo.scenes import PREVIOUS_RELEASE, SCENES, Answer, Scene
from reviews.actions import claim, submit
from runs.actions.runs import submit_run
from runs.errors import Refusal, Unavailable
from runs.lookups import request_for
from runs.models import Run
from runs.options import RunOptions
from runs.projects.access import Actor
from runs.projects.actions import ensure_member, ensure_user
from runs.projects.models import Project, Role
from runs.snapshots.actions import upload_archive

logger = logging.getLogger(__name__)

PATIENCE_SECONDS = 30
CHECK_SECONDS = 0.02


def make_history(project: Project) -> None:
    """Each scene has a request key, so a start that was cut short is taken up where it stopped."""
    if project.runs.filter(request_key=_request_key(SCENES[-1])).exists():
        return
    author = _sample_account(project, "sample-author", Role.MAINTAINER)
    reviewer = _sample_account(project, "sample-reviewer", Role.MEMBER)
    try:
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
    deadline = time.monotonic() + PATIENCE_SECONDS
    while Run.objects.open().filter(pk=run.pk).exists():
        if time.monotonic() > deadline:
            raise Unavailable(f"{run} has not ended in {PATIENCE_SECONDS} seconds.")
        time.sleep(CHECK_SECONDS)
    return run


def _sign_off(reviewer: Actor, run: Run, answer: Answer) -> None:
    for request in run.requests.waiting_for_people():
        located = request_for(reviewer, request.pk)
        claim(reviewer, located)
        submit(reviewer, located, answer.verdict, dict(answer.fields), answer.comment)
