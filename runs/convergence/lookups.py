"""Fetching and authorising in one step. An outsider cannot tell hidden from absent."""

from runs.convergence.models import Answer, Convergence
from runs.errors import NotFound
from runs.lookups import missing
from runs.projects.access import Actor

RELATIONS = "project", "submitter", "execution__origin"


def convergence_for(actor: Actor, convergence_id: str) -> Convergence:
    visible = Convergence.objects.filter(project__in=actor.projects(), pk=convergence_id)
    if found := visible.select_related(*RELATIONS).defer("items").first():
        return found
    raise missing(actor, "Convergence", convergence_id)


def answer_in(convergence: Convergence, number: int) -> Answer:
    if found := convergence.answers.filter(number=number).first():
        return found
    raise NotFound(f"{convergence} has finished no call {number}.")
