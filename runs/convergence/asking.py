"""Putting a panel's questions to real models, and storing each answer as it comes."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from django.db import transaction
from django.db.models import Max

from runs.agents.conversation import Budget, Failure, Model, Task
from runs.agents.records import Account, Notebook
from runs.agents.switchboard import Switchboard
from runs.agents.tools.toolbox import Toolbox
from runs.convergence.models import Answer, Convergence
from runs.convergence.roles.adversary import adversary_task
from runs.convergence.roles.producer import producer_task
from runs.convergence.rules.panel import ProducerAsk, Vote, VoteAsk
from runs.convergence.rules.settings import Settings
from runs.models import ModelTerms


class Workbench(NamedTuple):
    """An Eval's tools."""

    new_toolbox: Callable[[], Toolbox]
    digests_of: Callable[[set[str]], dict[str, str]]
    """Of the files with these Snapshot paths, as `Places.files` has them."""


@dataclass(frozen=True)
class Terms:
    """Who sits on a panel, at whose cost, and with what."""

    models: Mapping[str, tuple[Model, ModelTerms | None]]
    account: Account
    budget: Budget
    """Of each call."""
    instruction: str = ""
    workbench: Workbench | None = None
    spreads: bool = True
    """Whether other workers may make its calls."""

    def charged_to(self, convergence: Convergence, settings: Settings) -> Self:
        cap = None if settings.max_cost_usd is None else float(settings.max_cost_usd)
        return replace(self, account=self.account._replace(job=convergence.pk, job_cap_usd=cap))


class Asker:
    def __init__(self, board: Switchboard, convergence: Convergence, terms: Terms) -> None:
        self.board, self.convergence, self.terms = board, convergence, terms
        self.under_way = 0
        self._unstored: deque[Answer] = deque()
        self._limits = {model.provider: model.max_concurrent for model, _ in terms.models.values()}
        self._lines = {name: asyncio.Semaphore(limit) for name, limit in self._limits.items()}

    def line_to(self, model: str) -> asyncio.Semaphore:
        """Its own queue comes first, so that a thousand calls do not push ahead of every review."""
        return self._lines[self.terms.models[model][0].provider]

    def part_among(self, workers: int) -> int:
        """How many calls to have in hand: more than an equal part, as another may take none."""
        return -(-2 * sum(self._limits.values()) // (workers + 1))

    async def ask(self, ask: ProducerAsk | VoteAsk) -> Answer:
        """It is stored, and comes without its transcript."""
        self.under_way += 1
        try:
            self._unstored.append(answer := await self._hold(ask))
            await self.store()
        finally:
            self.under_way -= 1
        answer.transcript = None
        return answer

    async def store(self) -> None:
        """The answers that have come, after what they cost."""
        await self.board.scribe.then(self._store)

    async def _hold(self, ask: ProducerAsk | VoteAsk) -> Answer:
        terms, bench = self.terms, self.terms.workbench

        def prepare() -> tuple[Task[Any], Toolbox | None, Notebook]:
            toolbox = bench.new_toolbox() if bench else None
            notebook = Notebook(self.board.scribe, terms.account, *terms.models[ask.model])
            if isinstance(ask, ProducerAsk):
                return producer_task(ask, toolbox, terms.instruction), toolbox, notebook
            return adversary_task(ask, toolbox, terms.instruction), toolbox, notebook

        task, toolbox, notebook = await asyncio.to_thread(prepare)
        answer = Answer(convergence=self.convergence, ask=ask.id, role=ask.role, model=ask.model)
        session = f"{self.convergence}.{ask.id}"
        try:
            said = await self.board.converse(task, terms.budget, notebook, session)
            answer.said = (
                said._asdict() if isinstance(said, Vote) else [it.as_json() for it in said]
            )
        except Failure as failure:
            answer.error_code, answer.error = failure.code, failure.message
        answer.transcript = notebook.events
        answer.files_read = bench.digests_of(toolbox.seen) if bench and toolbox else {}
        return answer

    def _store(self) -> None:
        """Whoever holds the Convergence by now: an answer that was paid for is worth keeping."""
        if not (answers := list(self._unstored.copy())):
            return
        convergence = self.convergence
        with transaction.atomic(durable=True):
            convergence.lock()
            last = convergence.answers.aggregate(last=Max("number"))["last"] or 0
            for number, answer in enumerate(answers, last + 1):
                answer.pk, answer.number = None, number
            Answer.objects.bulk_create(answers, ignore_conflicts=True)
            convergence.questions.filter(ask__among=[each.ask for each in answers]).delete()
        for _ in answers:  # Only now, so that it can be done again if it fails.
            self._unstored.popleft()
