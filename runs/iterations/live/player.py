"""One worker's part in a live Iteration: it takes Batches and plays them on its event loop."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from django.db.models import F
from django.utils import timezone

from runs.agents.records import Account
from runs.agents.scribe import LIVE_SECONDS
from runs.agents.strict_json import storable
from runs.agents.switchboard import Switchboard
from runs.errors import Refusal
from runs.iterations.live.books import Books
from runs.iterations.live.casting import LiveCell, cast
from runs.iterations.live.ledger import Ledger, Result
from runs.iterations.live.purse import Purse
from runs.iterations.live.recall import Progress, cells_at_once, end_of_runs, recall
from runs.iterations.live.sampler import Sampler
from runs.iterations.live.setting import Setting, setting_of
from runs.iterations.live.take import Desk
from runs.iterations.models import Batch, Iteration
from runs.iterations.playing import ending
from runs.iterations.reports.budget import exhausted
from runs.models import Worker
from runs.models.holding import DELIVERY
from runs.projects.secrets import values_to_mask

logger = logging.getLogger(__name__)
LEAST_FAILURES = 10
"""In a row, before a model is taken to be down."""
BATCH_SECONDS = 0.5
"""A worker takes as many cells as it would play in this time."""


async def take_part(iteration_id: str, board: Switchboard) -> None:
    """Until no Batch is free. It holds one from the first, so that a death is always counted."""
    ledger = Ledger(iteration_id, board.worker_id)
    try:
        if (first := await board.scribe.then(partial(ledger.take, 1))) is None:
            return
        if await _play(iteration_id, first, ledger, board):
            await asyncio.to_thread(ending.conclude, iteration_id)
        await board.scribe.then(partial(ledger.held.update, holder=""))
    except Exception:
        logger.exception("%s could not be played.", iteration_id)
        # As if its worker had died: it is tried again, but not for ever.
        await board.scribe.then(partial(ledger.held.update, holder="", deaths=F("deaths") + 1))


async def _play(iteration_id: str, first: list[int], ledger: Ledger, board: Switchboard) -> bool:
    """Whether playing has finished here."""
    player = cause = None
    try:
        player = await asyncio.to_thread(Player, iteration_id, ledger, board)
        await player.play(first)
    except* Refusal as refusals:  # What the web process could not know, such as a missing key.
        cause = storable(str(refusals.exceptions[0]))
    if cause is None:
        return ledger.is_whole
    if player is None and await _leave_to_others(iteration_id, ledger, board):
        return False
    await asyncio.to_thread(ending.stop, iteration_id, cause)
    return True


async def _leave_to_others(iteration_id: str, ledger: Ledger, board: Switchboard) -> bool:
    """Whether another worker plays what this one cannot. It returns once none does."""
    await board.scribe.then(partial(ledger.held.update, holder=""))
    if not await board.scribe.then(Worker.objects.exclude(pk=board.worker_id).exists):
        return False
    await board.rest(DELIVERY.total_seconds())
    held = Batch.objects.filter(iteration=iteration_id).exclude(holder="")
    is_played = await board.scribe.then(held.exists)
    while not board.draining and await board.scribe.then(held.exists):
        await asyncio.sleep(LIVE_SECONDS)
    return is_played or board.draining


class Player:
    def __init__(self, iteration_id: str, ledger: Ledger, board: Switchboard) -> None:
        """Blocks on the database."""
        found = Iteration.objects.select_related("snapshot").filter(pk=iteration_id)
        # The wallclock budget does not count the time that it waited for a worker.
        found.filter(started_at=None).update(started_at=timezone.now())
        self._iteration = iteration = found.get()
        self._setting = setting = setting_of(iteration, will_call=True)
        setting.seats()  # Refuses a worker that lacks a key.
        self._board, self._ledger, self._budget = board, ledger, setting.manifest.budget
        self._end_of_runs = _agreed_end_of_runs(iteration, setting)

        cap_usd, guess = self._budget.max_cost_usd, setting.dear_sample_usd
        self._books = Books(iteration, cap_usd, board.worker_id, guess)
        self._purse = Purse(self._books)
        secrets = values_to_mask(iteration.rights)
        account = Account(iteration.project_id, job=iteration_id, secrets=secrets)
        self._concurrency = setting.manifest.concurrency
        desk = Desk(board, account, self._purse, max(LEAST_FAILURES, 2 * self._concurrency))
        self._sampler = Sampler(setting, desk, ledger, self._deadline())
        self._cast: Iterator[LiveCell] = iter(())
        self._cast_at = iteration.total
        self._feeding: asyncio.Task[None] | None = None

    async def play(self, first: list[int]) -> None:
        playing = asyncio.create_task(self._play_all(first))
        playing.add_done_callback(lambda _: self._purse.is_short.set())
        try:
            while await self._is_going_on(playing):
                if not await self._store():
                    return
                await self._purse.refill(self._board.scribe)
            playing.result()
        finally:
            playing.cancel()
            with suppress(Exception, asyncio.CancelledError):
                await playing
            try:
                await self._store()
            finally:  # Other workers may be waiting for the money.
                await self._board.scribe.then(self._books.close)

    async def _is_going_on(self, playing: asyncio.Task[None]) -> bool:
        """Returns when it is time to store."""
        if self._board.draining and self._feeding:
            self._feeding.cancel()
        if not playing.done():
            with suppress(TimeoutError):
                async with asyncio.timeout(LIVE_SECONDS):
                    await self._purse.is_short.wait()
        self._purse.is_short.clear()
        return not playing.done()

    async def _play_all(self, first: list[int]) -> None:
        async with asyncio.TaskGroup() as samples:
            self._feeding = samples.create_task(self._feed(first, samples))

    async def _feed(self, positions: list[int] | None, samples: asyncio.TaskGroup) -> None:
        least = -(-self._concurrency // self._setting.manifest.repeats)
        while positions is not None:
            began, before = time.monotonic(), self._ledger.added
            for cell in (unfinished := await asyncio.to_thread(self._recall, positions)):
                await self._begin(cell, samples)
            pace = (self._ledger.added - before) / (time.monotonic() - began)
            most = cells_at_once(self._setting)
            if unfinished:
                most = min(max(round(pace * BATCH_SECONDS), least), most)
            positions = await self._board.scribe.then(partial(self._ledger.take, most))

    async def _begin(self, cell: list[Progress], samples: asyncio.TaskGroup) -> None:
        results: dict[int, Result] = {}

        def note(progress: Progress, result: Result) -> None:
            results[progress.repeat] = result
            if len(results) == len(cell):
                self._ledger.add_cell(progress.cell, [results[each.repeat] for each in cell])

        async def complete(progress: Progress) -> None:
            note(progress, await self._sampler.complete(progress))

        for progress in cell:
            if progress.is_complete:
                note(progress, self._sampler.scored(progress))
            elif progress.cell.spot.position >= self._end_of_runs:
                reason = exhausted(self._budget, self._budget.max_runs or 0, 0, -1) or ""
                note(progress, self._sampler.skipped(progress, reason))
            else:
                line = self._board.lines.named(self._iteration.pk, self._concurrency)
                await line.acquire()
                if self._board.draining:
                    line.release()
                    raise asyncio.CancelledError
                samples.create_task(complete(progress)).add_done_callback(line.release)

    def _recall(self, positions: Sequence[int]) -> list[list[Progress]]:
        """Scores the cells that need no call, and gives the others."""
        unfinished = []
        for cell in recall(self._setting, self._cells_at(positions), self._iteration.reuses_since):
            if all(each.is_complete for each in cell):
                self._ledger.add_cell(cell[0].cell, list(map(self._sampler.scored, cell)))
            else:
                unfinished.append(cell)
        if unfinished:
            self._setting.load_prices()
        return unfinished

    def _cells_at(self, positions: Sequence[int]) -> list[LiveCell]:
        """A cell's keys depend on the twins before it, so the cast goes through those too."""
        if not positions:
            return []
        if positions[0] < self._cast_at:
            self._cast = cast(self._setting)
        self._cast_at = self._iteration.total  # If it fails, it has to start again.
        cells = [next(it for it in self._cast if it.spot.position == at) for at in positions]
        self._cast_at = positions[-1] + 1
        return cells

    async def _store(self) -> bool:
        return await self._board.scribe.then(partial(self._ledger.store, self._purse))

    def _deadline(self) -> float | None:
        assert self._iteration.started_at
        if (most_ms := self._budget.max_wallclock_ms) is None:
            return None
        elapsed = timezone.now() - self._iteration.started_at
        return time.monotonic() + most_ms / 1000 - elapsed.total_seconds()


def _agreed_end_of_runs(iteration: Iteration, setting: Setting) -> int:
    """The first worker's reckoning stands, since what can be reused changes meanwhile."""
    if setting.manifest.budget.max_runs is None:
        return iteration.total
    if iteration.end_of_runs is None:
        undecided = Iteration.objects.filter(pk=iteration.pk, end_of_runs=None)
        undecided.update(end_of_runs=end_of_runs(setting, iteration))
        iteration.refresh_from_db(fields=["end_of_runs"])
    assert iteration.end_of_runs is not None
    return iteration.end_of_runs
