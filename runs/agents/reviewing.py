"""One attempt at an agent Eval, from its stored Request to a Judgment."""

import asyncio
from functools import partial
from typing import NamedTuple

from runs.agents.conversation import Budget
from runs.agents.providers import find_model
from runs.agents.records import Account, Record
from runs.agents.review.task import Earlier, Judgment, Review
from runs.agents.switchboard import Switchboard
from runs.models import Receipt, Request, Run
from runs.projects.secrets import values_to_mask
from runs.snapshots.store import Store
from runs.states import Verdict


class Assignment(NamedTuple):
    request: str
    execution: str
    attempt: int

    def load_request(self) -> Request:
        return Request.objects.select_related("run__lane").defer("run__reused").get(pk=self.request)

    def account(self, run: Run) -> Account:
        cap = run.options.get("max_cost_usd")
        secrets = values_to_mask(run.rights)
        return Account(run.project_id, run.id, self.execution, self.attempt, cap, secrets=secrets)


async def review(board: Switchboard, assignment: Assignment) -> Judgment:
    task, budget, record = await asyncio.to_thread(_prepare, board, assignment)
    session = f"{assignment.execution}.{assignment.attempt}"
    try:
        return await board.converse(task, budget, record, session)
    finally:
        # A Receipt's evidence and cost are stored before the Receipt is.
        await board.scribe.then(lambda: None)


def _prepare(board: Switchboard, assignment: Assignment) -> tuple[Review, Budget, Record]:
    request = assignment.load_request()
    run, criteria = request.run, request.criteria
    model, terms = find_model(criteria["backend"], criteria["model"], criteria["reasoning"])
    task = Review(
        request.job["brief"],
        criteria,
        dict(request.inputs),
        Store(run.project_id),
        partial(board.run_tool, run.rights),
        _earlier(request),
        model.context_tokens,
    )
    record = Record(board.scribe, assignment.account(run), model, terms)
    return task, Budget(*request.job["budget"]), record


def _earlier(request: Request) -> Earlier | None:
    """Only an answer to the same question. A forced review is a new opinion, and gets none."""
    if request.forced_past is not None:
        return None
    run = request.run
    reviews = Receipt.objects.filter(
        project=run.project_id, criteria=request.criteria, revocation=None, waiver=False
    )
    latest = reviews.latest_of([request.eval], run.lane.name if run.lane else None)
    if not latest:
        return None
    receipt = Receipt.objects.get(pk=latest[request.eval])
    return Earlier(Verdict(receipt.verdict), receipt.fields, receipt.comment, dict(receipt.inputs))
