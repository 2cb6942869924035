"""An Artifact's page: its Evals as one Run has them, its neighbours, and its verdicts so far."""

from collections import defaultdict

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from runs.artifacts.components import reachable
from runs.artifacts.model import Input, family_of
from runs.errors import NotFound
from runs.lookups import run_for
from runs.models import Receipt, Run
from runs.models.covers import Inputs
from runs.planning import plan_of
from runs.projects.access import Actor
from runs.projects.models import Role
from runs.states import Kind
from runs.views.common import page, paginate
from runs.views.graphs import diagram_of, states_of, structure_of
from runs.views.receipts import paginate_receipts
from runs.views.standings import standings_at

MOST_NEIGHBOURS = 6
"""On each side."""
MOST_EVALS = 5000
"""Of which the history is shown. They all go into one query."""


@page
def show_artifact(request: HttpRequest, actor: Actor, run_id: str, artifact: str) -> HttpResponse:
    run = run_for(actor, run_id)
    structure = structure_of(run.agenda)
    if artifact not in structure.positions:
        return _show_unjudged(request, run, artifact)
    own = structure.positions[artifact]
    sides = structure.needs[artifact], structure.needed_by[artifact]
    neighbours = {name for side in sides for name in sorted(side)[:MOST_NEIGHBOURS]}
    around = [at for name in neighbours for at in structure.positions[name]]
    standings = standings_at(run, [*own, *around])
    states = states_of(standings)
    mine = [each for each in standings if each.artifact == artifact]
    evals = [run.agenda.evals[at][0] for at in own[:MOST_EVALS]]
    history = run.project.receipts.filter(eval__in=evals)
    inputs = _inputs(run, own)
    context = {
        "project": run.project,
        "run": run,
        "artifact": artifact,
        "state": states[artifact],
        "declared": Input(*inputs[artifact]) if artifact in inputs else None,
        "standings": paginate(request, mine),
        "waived": any(each.is_waived for each in mine),
        "diagram": diagram_of(structure, {artifact, *neighbours}, states) if neighbours else None,
        "more_neighbours": sum(map(len, sides)) - len(neighbours),
        "may_calibrate": any(run.agenda.evals[at][2] == Kind.HUMAN for at in own)
        and actor.has_role(run.project, Role.MEMBER),
        "history": paginate_receipts(request, history, "history"),
    }
    return render(request, "runs/artifact.html", context)


def _show_unjudged(request: HttpRequest, run: Run, name: str) -> HttpResponse:
    """A basis, a whole that has only parts, or an Artifact that the Run did not need."""
    plan = plan_of(run.snapshot)
    if not (artifact := plan.artifacts.get(name)):
        raise NotFound(f"{run} has no Artifact {name!r}.")
    wholes = defaultdict(list)
    for each in plan.artifacts.values():
        for part in each.parts:
            wholes[part].append(each.name)
    around = reachable({name}, wholes.__getitem__)
    covering = {
        each.id
        for each in plan.evals.values()
        if not around.isdisjoint(each.inputs if each.each else (each.artifact, *each.inputs))
    }
    evals = enumerate(run.agenda.evals)
    positions = [at for at, (eval_id, *_) in evals if family_of(eval_id) in covering]
    context = {
        "project": run.project,
        "run": run,
        "artifact": artifact,
        "wholes": sorted(wholes[name]),
        "parts": paginate(request, artifact.parts, "parts"),
        "standings": paginate(request, standings_at(run, positions)),
    }
    return render(request, "runs/unjudged_artifact.html", context)


def _inputs(run: Run, positions: list[int]) -> Inputs:
    """Of its first Eval, which covers it."""
    if not (positions and run.prepared):
        return {}
    if receipt := run.reused[positions[0]]:
        return Receipt.objects.get(pk=receipt).inputs
    return run.requests.get(pk=run.request_id(positions[0])).inputs
