"""What Huey's tasks need of the worker in whose process they run."""

from collections.abc import Collection
from dataclasses import dataclass

from runs.scheduling.driver.reviews import Reviews
from runs.workspaces.pool import Pool


@dataclass(init=False)
class Host:
    """The worker fills this in before it takes any task."""

    worker_id: str
    """It changes whenever the worker loses its lease, so read it once for each piece of work."""
    labels: Collection[str]
    pool: Pool
    reviews: Reviews
    """Where models are called. It changes with `worker_id`."""
    draining: bool = False
    """Then nothing new is to be taken up. What is held may finish, or be handed back."""


host = Host()
