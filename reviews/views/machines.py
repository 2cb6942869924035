"""What commands and models made of the Artifact that a person is looking at."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import F

from runs.artifacts.model import file_of
from runs.models import Receipt, Request
from runs.models.evidence import Evidence
from runs.views.standings import Standing

MOST_SHOWN = 20


class MachineVerdict(NamedTuple):
    standing: Standing
    rationale: str = ""
    evidence: Sequence[Evidence] = ()


def with_their_evidence(
    standings: Sequence[Standing], reviewed: Sequence[Request]
) -> list[MachineVerdict]:
    """Only the first `MOST_SHOWN` get any. Beside an `each`, those on other files are left out."""
    files = {file_of(each.eval) for each in reviewed if file_of(each.eval)}
    relevant = [
        each
        for each in standings
        if not (files and (file := file_of(each.report["eval"])) and file not in files)
    ]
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
