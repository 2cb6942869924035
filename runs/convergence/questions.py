"""Calls that a Convergence's worker has posted for any worker to make."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F

from runs.convergence.asking import Asker
from runs.convergence.models import Convergence, Question
from runs.convergence.rules.findings import Finding
from runs.convergence.rules.items import Item
from runs.convergence.rules.panel import ProducerAsk, VoteAsk
from runs.convergence.rules.results import Record
from runs.convergence.rules.settings import Settings
from runs.models import Worker

POLL_SECONDS = 0.1


def question_of(convergence: Convergence, ask: ProducerAsk | VoteAsk) -> Question:
    """Without its item and its prompt, which each worker reads once."""
    asked: dict[str, Any] = {"round": ask.round, "seat": ask.seat, "item": ask.item.id}
    if isinstance(ask, VoteAsk):
        asked |= {"vote": [ask.finding_id, ask.finding.as_json(), ask.doubts]}
    else:
        survivor = (it := ask.survivor) and [it.id, it.finding.as_json(), it.round]
        asked |= {"survivor": survivor, "down": [each.as_json() for each in ask.down]}
    return Question(convergence=convergence, ask=ask.id, model=ask.model, asked=asked)


def ask_of(
    question: Question, settings: Settings, items: Mapping[str, Item]
) -> ProducerAsk | VoteAsk:
    asked, read = question.asked, Finding.from_json
    seated, item = (question.ask, asked["round"], asked["seat"], question.model), asked["item"]
    if "vote" in asked:
        finding_id, finding, doubts = asked["vote"]
        prompt = settings.adversary_prompt
        return VoteAsk(*seated, prompt, items[item], finding_id, read(finding), tuple(doubts))
    survivor = Record(it[0], item, read(it[1]), it[2]) if (it := asked["survivor"]) else None
    down = tuple(map(read, asked["down"]))
    return ProducerAsk(*seated, settings.producer_prompt, items[item], survivor, down)


class Volunteer:
    """Takes as many Questions as it can soon ask. Each goes when its Answer is stored."""

    def __init__(
        self, asker: Asker, settings: Settings, items: Mapping[str, Item], ended: Callable[[], None]
    ) -> None:
        self._asker, self._board, self._ended = asker, asker.board, ended
        self._ask_of = partial(ask_of, settings=settings, items=items)
        self._questions = Question.objects.filter(convergence=asker.convergence)
        self._taken: set[int] = set()
        self._calls: dict[asyncio.Task[None], int] = {}

    @property
    def is_busy(self) -> bool:
        return bool(self._calls)

    async def carry_on(self, *, taking: bool = True) -> None:
        """Raises what a call did, which counts as a death on its Question."""
        for call in [each for each in self._calls if each.done()]:
            mine = self._questions.filter(pk=self._calls.pop(call)).held_by(self._board.worker_id)
            if error := call.exception():
                await self._board.scribe.then(
                    partial(mine.update, holder="", deaths=F("deaths") + 1)
                )
                raise error
        if taking and not self._board.draining:
            in_hand = max(len(self._calls), self._asker.under_way)
            for question in await self._board.scribe.then(partial(self._take, in_hand)):
                call = asyncio.create_task(self._answer(question))
                call.add_done_callback(lambda _: self._ended())
                self._calls[call] = question.pk

    async def aclose(self) -> None:
        """Hang up, and hand back what has no Answer."""
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await self._asker.store()
        await self._board.scribe.then(self._hand_back)

    async def _answer(self, question: Question) -> None:
        async with self._asker.line_to(question.model):
            if not self._board.draining:
                await self._asker.ask(self._ask_of(question))
                self._taken.discard(question.pk)

    def _take(self, in_hand: int) -> list[Question]:
        free = self._questions.free().order_by("pk")
        if not free.exists():
            return []
        if (room := self._asker.part_among(Worker.objects.taking_work().count()) - in_hand) <= 0:
            return []
        with transaction.atomic(durable=True):
            taken = list(free.select_for_update(skip_locked=True)[:room])
            ids = [each.pk for each in taken]
            self._questions.filter(pk__among=ids).update(holder=self._board.worker_id)
        self._taken.update(ids)
        return taken

    def _hand_back(self) -> None:
        if self._taken:
            self._questions.filter(pk__among=[*self._taken]).hand_back(self._board.worker_id)
