"""Two replayed Iterations of a merge agent, and a live comparison of three prompts."""

from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

from artifactize.demo import iterations_script as script
from artifactize.demo.provider import PROVIDER
from artifactize.demo.waiting import await_end
from runs.iterations.actions import start_iteration
from runs.iterations.comparisons.comparison import Comparison, Prompt, guess_roles
from runs.iterations.comparisons.saving import Table, save_comparison, start_comparison
from runs.iterations.lookups import pinned_in
from runs.iterations.models import Iteration
from runs.iterations.sharing import pin_baseline
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.snapshots.actions import upload_archive

SAMPLES = Path(__file__).with_name("iterations_sample")
PROMPTS = (
    Prompt("Bare", "{input}"),
    Prompt("With notes", "Use our notes.\nNotes: {notes}\n\n{input}"),
    Prompt("Brief", "Use our notes, and answer in one sentence.\nNotes: {notes}\n\n{input}"),
)


def add_iterations(actor: Actor, project: Project) -> None:
    """As a maintainer, with a worker running. A start that was cut short is taken up again."""
    # The second prompt mends three habits, and adds a worse one.
    baseline = _played(actor, project, "prompt-v1")
    # Once both are there, the pin is the user's to move or remove.
    if project.iterations.count() == 1 and not pinned_in(project):
        pin_baseline(actor, baseline)
    _played(actor, project, "prompt-v2")


def add_comparison(actor: Actor, project: Project) -> None:
    """As the New comparison page makes it, so that it can be edited there."""
    table = Table.read(script.QUESTIONS.name, script.QUESTIONS.read_bytes(), None, None)
    comparison = Comparison(
        table.file,
        name="Brewing questions",
        roles=guess_roles(table.sheet),
        prompts=PROMPTS,
        models=[f"{PROVIDER}/{model}" for model in (script.LARGE, script.SMALL)],
        rubric=f"The answer has at most {script.MOST_WORDS} words.",
        judge=f"{PROVIDER}/{script.JUDGE}",
    )
    digest = save_comparison(actor, project, comparison, table)
    earlier = project.iterations.filter(snapshot__digest=digest).last()
    await_end(earlier or start_comparison(actor, project, digest, trial=False))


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
