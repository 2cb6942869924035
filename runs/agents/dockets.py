"""What reviews need from the database before they begin, read for many at once."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from runs.agents.conversation import Failure, Model
from runs.agents.providers import find_model
from runs.agents.review.task import Earlier
from runs.models import ModelTerms, Receipt, Request, Run
from runs.projects.secrets import values_to_mask
from runs.states import Verdict


class Docket(NamedTuple):
    request: Request
    run: Run
    secrets: tuple[str, ...]
    model: tuple[Model, ModelTerms | None] | Failure
    earlier: Earlier | None
    read_at: float
    """By `time.monotonic`."""


def read_dockets(request_ids: Sequence[str]) -> list[Docket]:
    read_at, by_run, dockets = time.monotonic(), defaultdict(list), {}
    for request in Request.with_inputs(list(Request.objects.filter(pk__among=request_ids))):
        by_run[request.run_id].append(request)
    model_of = cache(_model_of)
    runs = Run.objects.filter(pk__among=by_run).select_related("lane", "project")
    for run in runs.defer("reused"):
        secrets, earlier = values_to_mask(run.rights), dict(_earlier(run, by_run[run.pk]))
        for request in by_run[run.pk]:
            model = model_of(*(request.criteria[key] for key in ("backend", "model", "reasoning")))
            own = earlier.get(request.eval)
            dockets[request.pk] = Docket(request, run, secrets, model, own, read_at)
    return [dockets[each] for each in request_ids]


def _model_of(
    backend: str, name: str, reasoning: str | None
) -> tuple[Model, ModelTerms | None] | Failure:
    try:
        return find_model(backend, name, reasoning)
    except Failure as failure:
        return failure


def _earlier(run: Run, requests: Sequence[Request]) -> Iterator[tuple[str, Earlier]]:
    """Only answers to the same question. A forced review is a new opinion, and gets none."""
    receipts = Receipt.objects.filter(project=run.project_id, revocation=None, waiver=False)
    unforced = [each for each in requests if each.forced_past is None]
    judged = receipts.latest_of([each.eval for each in unforced], None)
    alike = defaultdict(list)
    for request in unforced:
        if request.eval in judged:
            alike[json.dumps(request.criteria)].append(request)
    latest: dict[str, int] = {}
    for group in alike.values():
        same = receipts.filter(criteria=group[0].criteria)
        latest |= same.latest_of([each.eval for each in group], run.lane.name if run.lane else None)
    for it in Receipt.objects.filter(pk__in=latest.values()):
        yield it.eval, Earlier(Verdict(it.verdict), it.fields, it.comment, dict(it.inputs))
