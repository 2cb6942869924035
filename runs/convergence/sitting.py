"""One worker's time with a Convergence, from wherever the last one left it."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.db import transaction

from runs.agents.conversation import Failure, Model
from runs.agents.providers import find_model
from runs.agents.switchboard import Switchboard
from runs.convergence import endings
from runs.convergence.asking import Asker, Terms
from runs.convergence.memory import Recollection
from runs.convergence.models import Convergence, ConvergenceQuerySet, Dismissal, Ruling, Status
from runs.convergence.panel import StoredPanel
from runs.convergence.places import Places
from runs.convergence.rules.results import Result
from runs.convergence.rules.rounds import converge
from runs.convergence.rules.settings import Settings
from runs.models import ModelTerms
from runs.states import ErrorCode

NEWS_SECONDS = 0.25
REST_PER_REPORT = 10
"""A large state is stored less often, so that storing it takes a fixed share of the time."""


class NoLongerHeld(Failure):
    def __init__(self) -> None:
        super().__init__(ErrorCode.CANCELLED, "It was cancelled, or another worker has taken it.")


def find_models(
    settings: Settings, reasoning: str | None = None
) -> dict[str, tuple[Model, ModelTerms | None]]:
    """All before the first call. `reasoning` is for `model`: others may not know its words."""
    found = {}
    for name in settings.models:
        provider, _, model = name.partition("/")
        found[name] = find_model(provider, model, reasoning if name == settings.model else None)
    return found


@dataclass
class Sitting:
    board: Switchboard
    convergence: Convergence
    held: ConvergenceQuerySet
    """Has the Convergence for as long as this worker may end it."""
    settings: Settings
    places: Places
    terms: Terms
    previous: Convergence | None = None
    """The last that judged the same Eval by the same criteria."""

    async def sit(self) -> None:
        """Returns once the Convergence has ended. Raises NoLongerHeld.

        If the worker drains, it cancels itself as soon as none of its calls is in flight.
        """
        asker = Asker(self.board, self.convergence, self.terms)
        with self.board.engaged_in(self.convergence.pk):
            panel = await asyncio.to_thread(StoredPanel, asker, self.settings, self.places.items)
            await self.board.scribe.then(partial(self._change, status=Status.RUNNING))
            async with panel.in_session():
                # If a dismissal comes or goes meanwhile, the stored answers are counted again.
                while not await self._play(panel):
                    pass

    async def _play(self, panel: StoredPanel) -> bool:
        memory = await asyncio.to_thread(Recollection, self.convergence, self.places)
        panel.standing_in = memory.standing_in
        items = list(self.places.items.values())
        rounds = asyncio.create_task(converge(items, self.settings, panel, memory))
        try:
            rest, told = NEWS_SECONDS, None
            while not (await asyncio.wait([rounds], timeout=rest))[0]:
                if panel.has_drained:
                    raise asyncio.CancelledError
                news, began = panel.news, time.monotonic()
                so_far = news.result() if news and news is not told else None
                await self.board.scribe.then(partial(self._report, so_far, memory))
                rest, told = max(NEWS_SECONDS, REST_PER_REPORT * (time.monotonic() - began)), news
        except asyncio.CancelledError:
            rounds.cancel()
            if panel.news:
                so_far = panel.news.result()
                await self.board.scribe.then(partial(self._adjourn, so_far, memory, panel))
            raise
        finally:
            rounds.cancel()
            await asyncio.wait([rounds])
        return await self.board.scribe.then(partial(self._conclude, rounds.result(), memory, panel))

    def _report(self, so_far: Result | None, memory: Recollection) -> None:
        if so_far:
            self._change(**endings.columns_of(so_far, self.places, memory))
        elif not self.held.open().filter(pk=self.convergence.pk).exists():
            raise NoLongerHeld

    def _adjourn(self, so_far: Result, memory: Recollection, panel: StoredPanel) -> None:
        """Cancelling a Run that is about to be RED must not make its survivors forgotten."""
        with suppress(NoLongerHeld):
            self._store(so_far, panel, **endings.columns_of(so_far, self.places, memory))

    def _conclude(self, result: Result, memory: Recollection, panel: StoredPanel) -> bool:
        convergence, places, previous = self.convergence, self.places, self.previous
        columns = endings.columns_of(result, places, memory) | endings.ending_of(result)
        if previous and result.judged:
            columns["fixed"] = list(endings.fixed_since(previous, result, places))
        with transaction.atomic(durable=True):
            if set(Dismissal.objects.locked(convergence).only("pk")) != set(memory.dismissals.all):
                return False
            self._store(result, panel, **columns)
        return True

    @transaction.atomic
    def _store(self, result: Result, panel: StoredPanel, **columns: object) -> None:
        rulings = endings.rulings_of(self.convergence, result, self.places, panel.answers)
        self.convergence.rulings.all().delete()
        Ruling.objects.bulk_create(rulings, batch_size=500)
        self._change(**columns)

    @transaction.atomic
    def _change(self, **columns: object) -> None:
        if not self.convergence.change(self.held.open(), **columns):
            raise NoLongerHeld
