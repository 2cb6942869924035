"""Waiting for the worker to finish a piece of the demo's history."""

import time

from runs.convergence.models import Convergence
from runs.errors import Unavailable
from runs.iterations.models import Iteration
from runs.models import Run

PATIENCE_SECONDS = 30
CHECK_SECONDS = 0.02


def await_end(work: Run | Convergence | Iteration) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while work.is_open:
        if time.monotonic() > deadline:
            raise Unavailable(f"{work} has not ended in {PATIENCE_SECONDS} seconds.")
        time.sleep(CHECK_SECONDS)
        work.refresh_from_db()
