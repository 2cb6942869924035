"""What commands and models made of the Artifact that a person is looking at."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import F

from runs.artifacts.model import file_of
from runs.models import Receipt, Request, Run
from runs.models.evidence import Evidence
from runs.states import Kind
from runs.views.graphs import structure_of
from runs.views.standings import Standing, standings_at

MOST_SHOWN = 20


class MachineVerdict(NamedTuple):
    standing: Standing
    rationale: str = ""
    evidence: Sequence[Evidence] = ()


def machine_verdicts(run: Run, artifact: str, reviewed: Sequence[Request]) -> list[MachineVerdict]:
    """Only the first `MOST_SHOWN` get evidence. Beside an `each`, other files' are left out."""
    files = {file_of(each.eval) for each in reviewed} - {None, ""}

    def is_relevant(position: int) -> bool:
        name, _, kind = run.agenda.evals[position]
        return kind != Kind.HUMAN and not (files and file_of(name) and file_of(name) not in files)

    positions = list(filter(is_relevant, structure_of(run.agenda).positions[artifact]))
    if not positions:
        return []
    relevant = standings_at(run, positions)
    executions = [each.report["execution"] for each in relevant[:MOST_SHOWN]]
    judged = Receipt.objects.filter(execution__in=executions)
    said = dict(judged.values_list("execution", "comment"))
    left = defaultdict(list)
    kept = Evidence.objects.filter(execution__in=executions, attempt=F("execution__attempt"))
    for file in kept.order_by("path"):
        left[file.execution_id].append(file)
    return [
        MachineVerdict(each, said.get(execution, ""), left[execution])
        for each in relevant
        for execution in [each.report["execution"] or ""]
    ]
