"""One attempt at an agent Eval, from its stored Request to a Judgment."""

import asyncio
from functools import partial
from typing import NamedTuple

from runs.agents.conversation import Budget, Failure
from runs.agents.dockets import Docket
from runs.agents.records import Account, Record
from runs.agents.review.task import Judgment, Review
from runs.agents.switchboard import Switchboard
from runs.models import Run
from runs.snapshots.store import Store


class Assignment(NamedTuple):
    request: str
    execution: str
    attempt: int

    def account(self, run: Run, secrets: tuple[str, ...]) -> Account:
        cap = run.options.get("max_cost_usd")
        return Account(run.project_id, run.id, self.execution, self.attempt, cap, secrets=secrets)


async def review(board: Switchboard, assignment: Assignment) -> Judgment:
    docket = await board.dockets.get(assignment.request)
    task, record = await asyncio.to_thread(_prepare, board, assignment, docket)
    session = f"{assignment.execution}.{assignment.attempt}"
    try:
        return await board.converse(task, Budget(*docket.request.job["budget"]), record, session)
    finally:
        # A Receipt's evidence and cost are stored before the Receipt is.
        await board.scribe.flush()


def _prepare(board: Switchboard, assignment: Assignment, docket: Docket) -> tuple[Review, Record]:
    request, run, secrets, found, earlier, read_at = docket
    if isinstance(found, Failure):
        raise Failure(found.code, found.message)
    model, terms = found
    task = Review(
        request.job["brief"],
        request.criteria,
        dict(request.inputs),
        Store(run.project_id),
        partial(board.run_tool, run.rights),
        earlier,
        model.context_tokens,
    )
    record = Record(board.scribe, assignment.account(run, secrets), model, terms)
    if run.project.monthly_cap_usd is None:
        record.uncapped_at = read_at
    return task, record
