"""Huey's tasks. Each may be lost or delivered twice: the Batches say what is left to do."""

from datetime import datetime
from functools import partial
from threading import Semaphore

from huey.contrib.djhuey import db_task

from runs.host import host
from runs.iterations.live.player import see_through
from runs.iterations.models import Batch
from runs.iterations.playing import ending
from runs.iterations.playing.batches import play_next
from runs.models import Worker
from runs.states import MAX_DEATHS, ErrorCode

PLAYERS_PER_WORKER = 2
"""One plays while the other waits for the database. More would only take Huey's few threads."""

_players = Semaphore(PLAYERS_PER_WORKER)
_retired: set[str] = set()


@db_task(expires=60)  # type: ignore[untyped-decorator]
def play_batches() -> None:
    if _players.acquire(blocking=False):
        try:
            while (worker_id := host.worker_id) not in _retired and play_next(worker_id):
                pass
        finally:
            _players.release()


@db_task(expires=60)  # type: ignore[untyped-decorator]
def play_live(iteration_id: str) -> None:
    reviews, worker_id = host.reviews, host.worker_id
    wanted = Batch.objects.filter(iteration=iteration_id, live=True)
    if worker_id not in _retired and wanted.take(worker_id):
        # On the reviews' loop, not on one of Huey's few threads: it mostly waits.
        reviews.take_on(partial(see_through, iteration_id, wanted.held_by(worker_id)))


def wake_players() -> None:
    for iteration_id in Batch.objects.free().filter(live=True).values_list("iteration", flat=True):
        play_live(iteration_id)
    if free := Batch.objects.free().filter(live=False).count():
        for _ in range(min(free, PLAYERS_PER_WORKER * max(Worker.objects.count(), 1))):
            play_batches()


def recover(at: datetime) -> None:
    Batch.objects.free_from_the_dead()
    cause = f"{ErrorCode.OWNER_DIED}: Its worker failed on the same cells {MAX_DEATHS} times."
    for iteration_id in set(Batch.objects.lethal().values_list("iteration", flat=True)):
        ending.stop(iteration_id, cause)
    wake_players()


def hand_back(worker_id: str) -> None:
    _retired.add(worker_id)
    Batch.objects.hand_back(worker_id)
