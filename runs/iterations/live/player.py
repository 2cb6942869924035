"""Playing a live Iteration on the worker's event loop, from where it stands to its end."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from django.db.models import F
from django.utils import timezone

from runs.agents.records import Account
from runs.agents.scribe import LIVE_SECONDS
from runs.agents.strict_json import storable
from runs.agents.switchboard import Switchboard
from runs.database import batches
from runs.errors import Refusal
from runs.iterations.live.casting import LiveCell, cast
from runs.iterations.live.ledger import Ledger, Result
from runs.iterations.live.purse import Month, Purse
from runs.iterations.live.recall import Progress, cells_at_once, recall
from runs.iterations.live.sampler import Sampler
from runs.iterations.live.setting import setting_of
from runs.iterations.live.take import Desk
from runs.iterations.models import BatchQuerySet, Iteration
from runs.iterations.playing import ending
from runs.iterations.reports.budget import exhausted
from runs.models import Call
from runs.projects.secrets import values_to_mask

logger = logging.getLogger(__name__)
LEAST_FAILURES = 10
"""In a row, before a model is taken to be down."""


async def see_through(iteration_id: str, held: BatchQuerySet, board: Switchboard) -> None:
    try:
        if await _play(iteration_id, held, board):
            await asyncio.to_thread(ending.conclude, iteration_id)
    except Exception:
        logger.exception("%s could not be played.", iteration_id)
        # As if its worker had died: it is tried again, but not for ever.
        await board.scribe.then(partial(held.update, holder="", deaths=F("deaths") + 1))


async def _play(iteration_id: str, held: BatchQuerySet, board: Switchboard) -> bool:
    """Whether playing has finished."""
    finished = True
    try:
        player = await asyncio.to_thread(Player, iteration_id, held, board)
        finished = await player.play()
    except* Refusal as refusals:  # What the web process could not know, such as a missing key.
        await asyncio.to_thread(ending.stop, iteration_id, storable(str(refusals.exceptions[0])))
    return finished


class Player:
    def __init__(self, iteration_id: str, held: BatchQuerySet, board: Switchboard) -> None:
        """Blocks on the database."""
        found = Iteration.objects.select_related("snapshot").filter(pk=iteration_id)
        # The wallclock budget does not count the time that it waited for a worker.
        found.filter(started_at=None).update(started_at=timezone.now())
        self._iteration = iteration = found.get()
        self._setting = setting = setting_of(iteration, will_call=True)
        self._board, self._budget = board, setting.manifest.budget
        self._ledger = Ledger(iteration, held)

        charged_usd = float(Call.objects.filter(job=iteration_id).counted_cost())
        month = Month.of(iteration.project_id)
        self._purse = Purse(self._budget, month, max(charged_usd, iteration.spent_usd))
        secrets = values_to_mask(iteration.rights)
        account = Account(iteration.project_id, job=iteration_id, secrets=secrets)
        concurrency = setting.manifest.concurrency
        desk = Desk(board, account, self._purse, max(LEAST_FAILURES, 2 * concurrency))
        self._sampler = Sampler(setting, desk, self._ledger, self._deadline())
        self._slots = asyncio.Semaphore(concurrency)

        stored = set(iteration.cells.values_list("position", flat=True))
        left = (cell for cell in cast(setting) if cell.spot.position not in stored)
        self._groups: Iterator[list[LiveCell]] = batches(left, cells_at_once(setting))
        self._runs = self._runs_so_far()

    async def play(self) -> bool:
        """False if it was cancelled, or handed to another worker."""
        playing = asyncio.create_task(self._play_all())
        try:
            while not (await asyncio.wait([playing], timeout=LIVE_SECONDS))[0]:
                if not await self._store():
                    return False
                counted_usd = self._purse.spent_usd
                month = await self._board.scribe.then(partial(Month.of, self._setting.project_id))
                self._purse.update(month, counted_usd)
            playing.result()
        finally:
            playing.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await playing
            is_held = await self._store()
        return is_held

    async def _play_all(self) -> None:
        async with asyncio.TaskGroup() as samples:
            while (cells := await asyncio.to_thread(self._recall_next)) is not None:
                for cell in cells:
                    await self._begin(cell, samples)

    async def _begin(self, cell: list[Progress], samples: asyncio.TaskGroup) -> None:
        results: dict[int, Result] = {}

        def note(progress: Progress, result: Result) -> None:
            results[progress.repeat] = result
            if len(results) == len(cell):
                self._ledger.add_cell(progress.cell, [results[each.repeat] for each in cell])

        async def complete(progress: Progress) -> None:
            try:
                note(progress, await self._sampler.complete(progress))
            finally:
                self._slots.release()

        out_of_runs = exhausted(self._budget, self._runs, 0, -1)
        self._runs += 1
        for progress in cell:
            if progress.is_complete:
                note(progress, self._sampler.scored(progress))
            elif out_of_runs:
                note(progress, self._sampler.skipped(progress, out_of_runs))
            else:
                await self._slots.acquire()
                samples.create_task(complete(progress))

    def _recall_next(self) -> list[list[Progress]] | None:
        """Scores the next cells that need no call, and gives the others. None at the end."""
        if (cells := next(self._groups, None)) is None:
            return None
        unfinished = []
        for cell in recall(self._setting, cells, self._iteration.reuses_since):
            if all(each.is_complete for each in cell):
                self._ledger.add_cell(cell[0].cell, list(map(self._sampler.scored, cell)))
            else:
                unfinished.append(cell)
        if unfinished:
            self._setting.load_prices()
        return unfinished

    async def _store(self) -> bool:
        """After the Calls that paid for it."""
        return await self._board.scribe.then(partial(self._ledger.store, self._purse))

    def _deadline(self) -> float | None:
        assert self._iteration.started_at
        if (most_ms := self._budget.max_wallclock_ms) is None:
            return None
        elapsed = timezone.now() - self._iteration.started_at
        return time.monotonic() + most_ms / 1000 - elapsed.total_seconds()

    def _runs_so_far(self) -> int:
        """By a worker that held it before. A cell that was reused is no run."""
        if self._budget.max_runs is None:
            return 0
        rows = self._iteration.cells.values_list("row", flat=True).iterator()
        return sum(not all(each["reused"] for each in row.get("samples", ())) for row in rows)
