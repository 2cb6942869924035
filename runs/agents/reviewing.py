"""One attempt at an agent Eval, from its stored Request to a Judgment."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from runs.agents.conversation import Budget, Usage
from runs.agents.loop import converse
from runs.agents.prices import cost_of
from runs.agents.providers import find_model
from runs.agents.records import Account, Record, Scribe
from runs.agents.review.task import Earlier, Judgment, Review
from runs.agents.throttle import Throttle
from runs.agents.tools.commands import ToolJob
from runs.agents.wire.transport import Clients
from runs.models import Receipt, Request
from runs.snapshots.store import Store
from runs.states import Verdict
from runs.workspaces.jobs import Ending

RunTool = Callable[[int, ToolJob], Awaitable[Ending]]


class Assignment(NamedTuple):
    request: str
    execution: str
    attempt: int


class Reviewer:
    """Holds what a worker's reviews share. It lives on one event loop."""

    def __init__(self, run_tool: RunTool) -> None:
        self.scribe = Scribe()
        self.clients = Clients()
        self._run_tool = run_tool
        self._throttles: defaultdict[tuple[str, ...], Throttle] = defaultdict(Throttle)

    async def review(self, assignment: Assignment) -> Judgment:
        task, budget, record = await asyncio.to_thread(self._prepare, assignment)
        model, session = record.model, f"{assignment.execution}.{assignment.attempt}"
        throttle = self._throttles[model.provider, model.base_url, model.key]
        try:
            return await converse(
                model, task, budget, record, throttle, session=session, clients=self.clients
            )
        finally:
            # A Receipt's evidence and cost are stored before the Receipt is.
            await self.scribe.then(lambda: None)

    def _prepare(self, assignment: Assignment) -> tuple[Review, Budget, Record]:
        with_run = Request.objects.select_related("run__lane").defer("run__reused")
        request = with_run.get(pk=assignment.request)
        run, criteria = request.run, request.criteria
        model, terms = find_model(criteria["backend"], criteria["model"], criteria["reasoning"])
        task = Review(
            request.job["brief"],
            criteria,
            dict(request.inputs),
            Store(run.project_id),
            lambda job: self._run_tool(run.project_id, job),
            _earlier(request),
            model.context_tokens,
        )
        cap = run.options.get("max_cost_usd")
        account = Account(run.project_id, run.id, assignment.execution, assignment.attempt, cap)
        priced = cost_of(Usage(), model, terms) is not None
        record = Record(self.scribe, account, model, terms, priced)
        return task, Budget(*request.job["budget"]), record


def _earlier(request: Request) -> Earlier | None:
    """Only an answer to the same question. A forced review is a new opinion, and gets none."""
    if request.forced_past is not None:
        return None
    run = request.run
    reviews = Receipt.objects.filter(
        project=run.project_id, criteria=request.criteria, revocation=None
    )
    latest = reviews.latest_of([request.eval], run.lane.name if run.lane else None)
    if not latest:
        return None
    receipt = Receipt.objects.get(pk=latest[request.eval])
    return Earlier(Verdict(receipt.verdict), receipt.fields, receipt.comment, dict(receipt.inputs))
