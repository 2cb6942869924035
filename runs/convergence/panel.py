"""A Panel of real models, which never makes a call again, and shares many among the workers."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from django.db import transaction

from runs.agents.conversation import Failure
from runs.convergence.asking import Asker
from runs.convergence.models import Answer, Question
from runs.convergence.questions import POLL_SECONDS, Volunteer, question_of
from runs.convergence.rules.findings import Finding
from runs.convergence.rules.items import Item
from runs.convergence.rules.panel import Choice, ProducerAsk, Progress, Vote, VoteAsk
from runs.convergence.rules.settings import Settings
from runs.models import Worker
from runs.states import MAX_DEATHS, ErrorCode

MOST_FAILURES = 10
"""After this many in a row a model is taken to be down, and the rest do not wait to find out."""
ROLL_CALL_SECONDS = 0.5
_LASTING = (ErrorCode.AUTHENTICATION, ErrorCode.QUOTA)
_LETHAL = f"The worker that made this call died or failed, {MAX_DEATHS} times."


class StoredPanel:
    """It makes its worker's part of the calls at once, and posts the rest as Questions."""

    def __init__(self, asker: Asker, settings: Settings, items: Mapping[str, Item]) -> None:
        """Blocks on the database."""
        self._asker, self._board, self._convergence = asker, asker.board, asker.convergence
        # By an earlier holder. First, since a Question turns into an Answer and never back.
        self._posted = set(self._convergence.questions.values_list("ask", flat=True))
        self._last_number = 0
        self.answers = {each.ask: each for each in self._new_answers()}
        self.standing_in: Callable[[Item], list[Finding]] = lambda item: []
        self.news: Progress | None = None
        self._workers = self._count_workers()
        self._unposted: list[Question] = []
        self._awaited: dict[str, asyncio.Future[None]] = {}
        self._stirred = asyncio.Event()
        self._volunteer = Volunteer(asker, settings, items, self._stirred.set)
        self._streaks: Counter[str] = Counter()
        self._down: dict[str, Failure] = {}

    async def produce(self, ask: ProducerAsk) -> list[Finding]:
        said = await self._ask(ask)
        standing = self.standing_in(ask.item) if ask.round == ask.seat == 1 else []
        return [*map(Finding.from_json, said), *standing]

    async def vote(self, ask: VoteAsk) -> Vote:
        said = await self._ask(ask)
        return Vote(Choice(said["vote"]), said["reason"])

    async def progress(self, state: Progress) -> None:
        self.news = state

    @property
    def has_drained(self) -> bool:
        return self._board.draining and not self._asker.under_way

    @asynccontextmanager
    async def in_session(self) -> AsyncIterator[None]:
        attending = asyncio.create_task(self._attend())
        try:
            yield
        finally:
            attending.cancel()
            await asyncio.wait([attending])
            await self._volunteer.aclose()

    async def _ask(self, ask: ProducerAsk | VoteAsk) -> Any:
        if ask.id not in self.answers and not await self._ask_here(ask):
            await self._post(ask)
        answer = self.answers[ask.id]
        if answer.error_code:
            raise Failure(ErrorCode(answer.error_code), answer.error)
        return answer.said

    async def _ask_here(self, ask: ProducerAsk | VoteAsk) -> bool:
        async with self._asker.line_to(ask.model):
            if failure := self._down.get(ask.model):
                raise Failure(failure.code, failure.message)
            if self._board.draining:
                await asyncio.Event().wait()  # The next holder will.
            is_busy = self._asker.under_way >= self._asker.part_among(self._workers)
            if ask.id in self._posted or (is_busy and self._workers > 1):
                return False
            self._note(await self._asker.ask(ask))
            return True

    async def _post(self, ask: ProducerAsk | VoteAsk) -> None:
        if ask.id in self.answers:  # It came while this waited its turn.
            return
        if ask.id not in self._awaited:
            self._awaited[ask.id] = asyncio.get_running_loop().create_future()
            self._unposted.append(question_of(self._convergence, ask))
            self._stirred.set()
        await self._awaited[ask.id]

    async def _attend(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS if self._awaited else ROLL_CALL_SECONDS):
                    await self._stirred.wait()
            self._stirred.clear()
            try:
                self._workers = await self._board.scribe.then(self._count_workers)
                if self._awaited:
                    await self._exchange()
            except Exception as error:
                for ask in list(self._awaited):
                    self._wake(ask, error)

    async def _exchange(self) -> None:
        questions, self._unposted, down = self._unposted, [], dict(self._down)
        answers, withdrawn = await self._board.scribe.then(partial(self._trade, questions, down))
        for answer in answers:
            if answer.ask not in self.answers:
                self._note(answer)
            self._wake(answer.ask)
        for ask, model in withdrawn:
            failure = down.get(model) or Failure(ErrorCode.OWNER_DIED, _LETHAL)
            self._wake(ask, Failure(failure.code, failure.message))
        await self._volunteer.carry_on()

    def _trade(
        self, questions: Sequence[Question], down: Collection[str]
    ) -> tuple[list[Answer], list[tuple[str, str]]]:
        """Post these. Gives the new Answers, and the Questions that will get none."""
        posted = self._convergence.questions.all()
        hopeless = posted.lethal() | posted.filter(holder="", model__in=list(down))
        if not (questions or hopeless.exists()):
            return self._new_answers(), []
        with transaction.atomic(durable=True):
            self._convergence.lock()
            # Under the lock, so that nothing is posted again that has just been answered.
            asks = self._convergence.answers.values_list("ask", flat=True)
            answered = set(asks.filter(ask__among=[each.ask for each in questions]))
            wanted = (each for each in questions if each.ask not in answered)
            Question.objects.bulk_create(wanted, batch_size=500, ignore_conflicts=True)
            withdrawn = list(hopeless.select_for_update().values_list("ask", "model"))
            posted.filter(ask__among=[ask for ask, _ in withdrawn]).delete()
            self._convergence.announce()  # Idle workers look for work when something changes.
        return self._new_answers(), withdrawn

    def _new_answers(self) -> list[Answer]:
        newer = self._convergence.answers.filter(number__gt=self._last_number)
        if answers := list(newer.defer("transcript").order_by("number")):
            self._last_number = answers[-1].number
        return answers

    def _count_workers(self) -> int:
        return Worker.objects.taking_work().count() if self._asker.terms.spreads else 1

    def _wake(self, ask: str, error: Exception | None = None) -> None:
        if (waiting := self._awaited.pop(ask, None)) is None or waiting.done():
            return
        if error:
            waiting.set_exception(error)
        else:
            waiting.set_result(None)

    def _note(self, answer: Answer) -> None:
        self.answers[answer.ask] = answer
        self._streaks[answer.model] = self._streaks[answer.model] + 1 if answer.error_code else 0
        if answer.error_code in _LASTING or self._streaks[answer.model] >= MOST_FAILURES:
            self._down[answer.model] = Failure(ErrorCode(answer.error_code), answer.error)
