"""Setting up the demo beside a server that has just started."""

from pathlib import Path

from django.db import connection, transaction

from artifactize.demo.files import copy_sample
from artifactize.demo.history import make_history
from artifactize.server.serve import Serving
from runs.projects.access import Actor
from runs.projects.actions import change_limits, create_project
from runs.projects.models import Project, User

PROJECT = "pourover"
"""As in the sample's `artifactize.toml`."""


def start_demo(serving: Serving, state_folder: str) -> str:
    """Do whatever earlier starts have left undone, and return the sample's folder. It blocks."""
    folder = Path(state_folder, "demo")
    if not folder.exists():
        copy_sample(folder)
    try:
        project = _sample_project(Actor(User.objects.get(username=serving.owner)))
        if serving.has_worker:
            make_history(project)
    finally:
        connection.close()
    return str(folder)


@transaction.atomic
def _sample_project(owner: Actor) -> Project:
    if project := Project.objects.filter(name=PROJECT).first():
        return project
    project = create_project(owner, PROJECT)
    change_limits(owner, project, {"signoff_idle_grace_seconds": 0})
    return project
