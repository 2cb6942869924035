"""A Panel of real models, which stores each call as it ends and never makes it again."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

from django.db import transaction
from django.db.models import Max

from runs.agents.conversation import Budget, Failure, Model, Task
from runs.agents.records import Account, Notebook
from runs.agents.switchboard import Lines, Switchboard
from runs.agents.tools.toolbox import Toolbox
from runs.convergence.models import Answer, Convergence
from runs.convergence.roles.adversary import adversary_task
from runs.convergence.roles.producer import producer_task
from runs.convergence.rules.findings import Finding
from runs.convergence.rules.items import Item
from runs.convergence.rules.panel import Ask, Choice, ProducerAsk, Progress, Vote, VoteAsk
from runs.convergence.rules.settings import Settings
from runs.models import ModelTerms
from runs.states import ErrorCode

A = TypeVar("A")
MOST_FAILURES = 10
"""After this many in a row a model is taken to be down, and the rest do not wait to find out."""
_LASTING = (ErrorCode.AUTHENTICATION, ErrorCode.QUOTA)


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

    def charged_to(self, convergence: Convergence, settings: Settings) -> Self:
        cap = None if settings.max_cost_usd is None else float(settings.max_cost_usd)
        return replace(self, account=self.account._replace(job=convergence.pk, job_cap_usd=cap))


class StoredPanel:
    def __init__(self, board: Switchboard, convergence: Convergence, terms: Terms) -> None:
        """Blocks on the database."""
        self.answers = {each.ask: each for each in convergence.answers.defer("transcript")}
        self.standing_in: Callable[[Item], list[Finding]] = lambda item: []
        self.news: Progress | None = None
        self._board, self._convergence, self._terms = board, convergence, terms
        self._unstored: deque[Answer] = deque()
        # Its own queue comes first, so that a thousand calls do not push ahead of every review.
        self._lines = Lines()
        self._streaks: Counter[str] = Counter()
        self._down: dict[str, Failure] = {}

    async def produce(self, ask: ProducerAsk) -> list[Finding]:
        said = await self._ask(
            ask, partial(producer_task, ask), lambda found: [each.as_json() for each in found]
        )
        standing = self.standing_in(ask.item) if ask.round == ask.seat == 1 else []
        return [*map(Finding.from_json, said), *standing]

    async def vote(self, ask: VoteAsk) -> Vote:
        said = await self._ask(ask, partial(adversary_task, ask), Vote._asdict)
        return Vote(Choice(said["vote"]), said["reason"])

    async def progress(self, state: Progress) -> None:
        self.news = state

    async def store(self) -> None:
        """The answers that have come, after what they cost."""
        await self._board.scribe.then(self._store)

    async def _ask(
        self, ask: Ask, new_task: Callable[..., Task[A]], as_json: Callable[[A], Any]
    ) -> Any:
        if ask.id not in self.answers:
            async with self._lines.to(self._terms.models[ask.model][0]):
                if failure := self._down.get(ask.model):
                    raise Failure(failure.code, failure.message)
                answer = await self._hold(ask, new_task, as_json)
                self._note(answer)
                await self.store()
                answer.transcript = None
        answer = self.answers[ask.id]
        if answer.error_code:
            raise Failure(ErrorCode(answer.error_code), answer.error)
        return answer.said

    async def _hold(
        self, ask: Ask, new_task: Callable[..., Task[A]], as_json: Callable[[A], Any]
    ) -> Answer:
        terms, bench = self._terms, self._terms.workbench

        def prepare() -> tuple[Task[A], Toolbox | None, Notebook]:
            toolbox = bench.new_toolbox() if bench else None
            notebook = Notebook(self._board.scribe, terms.account, *terms.models[ask.model])
            return new_task(toolbox, terms.instruction), toolbox, notebook

        task, toolbox, notebook = await asyncio.to_thread(prepare)
        answer = Answer(convergence=self._convergence, ask=ask.id, role=ask.role, model=ask.model)
        session = f"{self._convergence}.{ask.id}"
        try:
            answer.said = as_json(await self._board.converse(task, terms.budget, notebook, session))
        except Failure as failure:
            answer.error_code, answer.error = failure.code, failure.message
        answer.transcript = notebook.events
        answer.files_read = bench.digests_of(toolbox.seen) if bench and toolbox else {}
        return answer

    def _note(self, answer: Answer) -> None:
        self.answers[answer.ask] = answer
        self._unstored.append(answer)
        self._streaks[answer.model] = self._streaks[answer.model] + 1 if answer.error_code else 0
        if answer.error_code in _LASTING or self._streaks[answer.model] >= MOST_FAILURES:
            self._down[answer.model] = Failure(ErrorCode(answer.error_code), answer.error)

    def _store(self) -> None:
        """Whoever holds the Convergence by now: an answer that was paid for is worth keeping."""
        if not (answers := [self._unstored.popleft() for _ in range(len(self._unstored))]):
            return
        convergence = self._convergence
        with transaction.atomic(durable=True):
            Convergence.objects.select_for_update(no_key=True).only("pk").get(pk=convergence.pk)
            last = convergence.answers.aggregate(last=Max("number"))["last"] or 0
            for number, answer in enumerate(answers, last + 1):
                answer.number = number
            Answer.objects.bulk_create(answers, ignore_conflicts=True)
