"""A Convergence on the sample's library, in which false Findings fall and true ones stay."""

from artifactize.demo.files import sample_files
from artifactize.demo.panel import ADVERSARIES, PRODUCER
from artifactize.demo.provider import PROVIDER
from artifactize.demo.scenes import RECIPES
from artifactize.demo.waiting import await_end
from runs.convergence.actions import start_convergence
from runs.projects.access import Actor
from runs.projects.models import Project

SETTINGS = {
    "model": f"{PROVIDER}/{PRODUCER}",
    "producers_per_item": 2,
    "adversary_models": [f"{PROVIDER}/{model}" for model in ADVERSARIES],
    "adversaries_per_finding": len(ADVERSARIES),
    "vote_threshold": "2/3",
}


def add_convergence(actor: Actor, project: Project) -> None:
    """With a worker running. A start that was cut short is taken up again."""
    items = [{"path": RECIPES, "content": sample_files()[RECIPES].decode()}]
    earlier = project.convergences.standalone().filter(submitter=actor.user).first()
    await_end(earlier or start_convergence(actor, project, items, SETTINGS))
