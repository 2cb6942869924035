"""Huey's tasks. Each may be lost or delivered twice: the Batches say what is left to do."""

from datetime import datetime
from functools import partial
from threading import Semaphore

from huey.contrib.djhuey import db_task

from runs.agents.lines import drop_abandoned
from runs.agents.switchboard import Switchboard
from runs.host import host
from runs.iterations.live.player import take_part
from runs.iterations.models import Batch
from runs.iterations.playing import ending
from runs.iterations.playing.batches import play_next
from runs.models import Worker
from runs.states import MAX_DEATHS, ErrorCode

PLAYERS_PER_WORKER = 2
"""One plays while the other waits for the database. More would only take Huey's few threads."""

_players = Semaphore(PLAYERS_PER_WORKER)


@db_task(expires=60)  # type: ignore[untyped-decorator]
def play_batches() -> None:
    if _players.acquire(blocking=False):
        try:
            while not host.draining and play_next(host.worker_id):
                pass
        finally:
            _players.release()


@db_task(expires=60)  # type: ignore[untyped-decorator]
def play_live() -> None:
    """One worker starts at once. The others come at their next `join`."""
    join()


def join() -> None:
    """Have this worker take part in each live Iteration that has cells to spare."""
    if host.draining:
        return
    wanting = Batch.objects.free().filter(live=True).values_list("iteration", flat=True)
    for iteration_id in wanting.distinct():
        # On the reviews' loop, not on one of Huey's few threads: it mostly waits.
        work = partial(take_part, iteration_id)
        host.reviews.take_on(partial(Switchboard.join, job=iteration_id, work=work))


def wake_players() -> None:
    if free := Batch.objects.free().filter(live=False).count():
        for _ in range(min(free, PLAYERS_PER_WORKER * max(Worker.objects.count(), 1))):
            play_batches()


def recover(at: datetime) -> None:
    drop_abandoned()
    if not Batch.objects.exists():
        return
    Batch.objects.free_from_the_dead()
    cause = f"{ErrorCode.OWNER_DIED}: Its worker failed on the same cells {MAX_DEATHS} times."
    for iteration_id in set(Batch.objects.lethal().values_list("iteration", flat=True)):
        ending.stop(iteration_id, cause)
    wake_players()


def holds(worker_id: str) -> bool:
    """Cells that an outage may have broken off. Live ones wait for the database to return."""
    return Batch.objects.held_by(worker_id).filter(live=False).exists()


def hand_back(worker_id: str) -> None:
    Batch.objects.hand_back(worker_id)
