"""Two Iterations of a merge agent. Its second prompt mends three habits, and adds a worse one."""

from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from artifactize.demo.waiting import await_end
from runs.iterations.actions import start_iteration
from runs.iterations.lookups import pinned_in
from runs.iterations.models import Iteration
from runs.iterations.sharing import pin_baseline
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.snapshots.actions import upload_archive

SAMPLES = Path(__file__).with_name("iterations_sample")


def add_iterations(actor: Actor, project: Project) -> None:
    """As a maintainer, with a worker running. A start that was cut short is taken up again."""
    baseline = _played(actor, project, "prompt-v1")
    # Once both are there, the pin is the user's to move or remove.
    if project.iterations.count() == 1 and not pinned_in(project):
        pin_baseline(actor, baseline)
    _played(actor, project, "prompt-v2")


def _played(actor: Actor, project: Project, folder: str) -> Iteration:
    body = BytesIO()
    with ZipFile(body, "w") as archive:
        for file in (SAMPLES / folder).rglob("*.*"):
            archive.writestr(file.relative_to(SAMPLES / folder).as_posix(), file.read_bytes())
    snapshot = upload_archive(actor, project, body.getvalue())
    earlier = project.iterations.filter(snapshot=snapshot).last()
    iteration = earlier or start_iteration(actor, project, snapshot.digest)
    await_end(iteration)
    return iteration
