"""Live Iterations, played by the engine in the test's own process."""

from concurrent.futures import Future

from runs.iterations.actions import start_iteration
from runs.iterations.live.player import take_part
from runs.iterations.models import Iteration
from runs.projects.access import Actor
from runs.snapshots.actions import upload_archive
from tests.support.engine import tar_of
from tests.support.servers import PATIENCE


def start_live(user, project, files, **options):
    snapshot = upload_archive(Actor(user), project, tar_of(files))
    return start_iteration(Actor(user), project, snapshot.digest, **options)


def take_up(engine, iteration):
    """As `join` does. The Future is done once the player has let go."""
    over = Future()

    async def job(board):
        try:
            await take_part(iteration.pk, board)
        finally:
            over.set_result(None)

    engine.runner.reviews.take_on(job)
    return over


def play_live(engine, iteration):
    take_up(engine, iteration).result(PATIENCE)
    return Iteration.objects.get(pk=iteration.pk)
