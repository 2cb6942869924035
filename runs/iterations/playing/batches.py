"""A Batch from its making to its end. Any worker plays any, in any order."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from django.db import transaction
from django.db.models import F, Min
from django.utils import timezone

from runs.database import insert_many
from runs.iterations.manifests.files import Files
from runs.iterations.manifests.fixtures import Fixture
from runs.iterations.manifests.manifest import Budget
from runs.iterations.models import Batch, BatchQuerySet, Cell, Iteration, Outcome
from runs.iterations.playing.ending import conclude, finish_playing
from runs.iterations.playing.player import Player, Stage
from runs.iterations.reports.budget import exhausted, unenforceable
from runs.snapshots.blobs import store_blobs
from runs.trees.limits import MIB

BATCH_CELLS = 250
BATCH_BYTES = 4 * MIB


def divide(iteration: Iteration, fixtures: Sequence[Fixture], files: Files) -> Iterator[Batch]:
    """Between scenarios, so that each is loaded once, unless it has very many variants."""
    width = len(iteration.variant_ids)
    first = size = 0
    for end, fixture in enumerate(fixtures, start=1):
        size += sum(files.size(path) or 0 for path in fixture.paths)
        if (end - first) * width < BATCH_CELLS and size < BATCH_BYTES and end < len(fixtures):
            continue
        for start in range(first * width, end * width, 2 * BATCH_CELLS):
            stop = min(start + 2 * BATCH_CELLS, end * width)
            own = fixtures[start // width : (stop - 1) // width + 1]
            yield Batch(iteration=iteration, start=start, stop=stop, fixtures=own)
        first, size = end, 0


def play_next(worker_id: str) -> bool:
    """False if no Batch is free."""
    if batch := take_batch(worker_id):
        play_batch(batch, worker_id)
    return batch is not None


def take_batch(worker_id: str) -> Batch | None:
    while batch := Batch.objects.next_free():
        if Batch.objects.filter(pk=batch.pk).take(worker_id):
            return batch
    return None


def play_batch(batch: Batch, worker_id: str) -> None:
    held = Batch.objects.filter(pk=batch.pk).held_by(worker_id)
    try:
        if batch.concludes:
            conclude(batch.iteration_id)
            return
        stage = _stage_of(batch.iteration_id)
        player = Player(stage)
        cells = list(player.play(batch))
        if player.new_blobs:
            store_blobs(stage, player.new_blobs)
        _store(held, stage, cells)
    except Exception:
        # As if its worker had died: it is tried again, but not for ever.
        held.update(holder="", deaths=F("deaths") + 1)
        raise


@lru_cache(maxsize=4)
def _stage_of(iteration_id: str) -> Stage:
    iteration = Iteration.objects.select_related("snapshot").filter(pk=iteration_id)
    # The wallclock budget does not count the time that it waited for a worker.
    iteration.filter(started_at=None).update(started_at=timezone.now())
    return Stage(iteration.get())


@transaction.atomic(durable=True)
def _store(held: BatchQuerySet, stage: Stage, cells: list[dict[str, Any]]) -> None:
    """A Batch that was cancelled or handed on meanwhile stores nothing."""
    iteration = Iteration.objects.lock_running(stage.iteration_id)
    if not (iteration and held.delete()[0]):
        return
    insert_many(Cell, cells)
    iteration.done += len(cells)
    _count(iteration, stage.manifest.budget)
    if iteration.exhausted_reason:
        # Played in parallel, they are cells that a serial run would never have started.
        iteration.cells.filter(position__gte=iteration.counted).delete()
        iteration.done = iteration.counted
    if iteration.exhausted_reason or iteration.counted == iteration.total:
        finish_playing(iteration)
    iteration.announce("done", "counted", "spent_usd", "exhausted_reason")


def _count(iteration: Iteration, budget: Budget) -> None:
    """Apply the budget to the cells in serial order, up to the first that is still to come."""
    gap = iteration.batches.aggregate(gap=Min("start", default=iteration.total))["gap"]
    ready = iteration.cells.filter(position__gte=iteration.counted, position__lt=gap)
    columns = "scenario_id", "cost_usd", "cost_known", "outcome", "reason"
    for scenario_id, cost_usd, cost_known, outcome, reason in ready.values_list(*columns):
        skipped_for = reason if outcome == Outcome.SKIPPED else None
        if why := exhausted(budget, iteration.counted, iteration.spent_usd) or skipped_for:
            iteration.exhausted_reason = why
            return
        iteration.counted += 1
        iteration.spent_usd += cost_usd
        if why := unenforceable(budget, scenario_id, cost_known):
            iteration.exhausted_reason = why
            return
