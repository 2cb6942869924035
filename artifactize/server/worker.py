"""Starting a worker. Run as a module, it is the one that `serve` supervises."""

import json
import os
import sys
import threading

import django
from django.utils.module_loading import autodiscover_modules

from runs.memory import settle_in, share_one_heap
from runs.worker.settings import WorkerSettings


def work(settings: WorkerSettings, *, is_supervised: bool = False) -> None:
    """Needs an open installation."""
    from runs.planning import forget_planners
    from runs.worker.process import WorkerProcess

    share_one_heap()
    if is_supervised:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    autodiscover_modules("tasks")  # Huey runs only the tasks that have been imported.
    sys.setswitchinterval(0.001)  # A freed slot waits this long for a chore, at each query.
    settle_in(forget_planners)
    WorkerProcess(settings).run()


def _end_with_parent() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    django.setup()
    work(WorkerSettings(*json.loads(sys.argv[1])), is_supervised=True)
