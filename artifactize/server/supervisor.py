"""Keeping a worker alive beside the web server."""

import json
import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from runs.worker.settings import WorkerSettings

logger = logging.getLogger(__name__)
RESTART_SECONDS = 0.5
STOP_SECONDS = 20
CHECK_SECONDS = 0.25


@contextmanager
def supervised_worker(settings: WorkerSettings) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=_supervise, args=(settings, stopping), name="supervisor")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _supervise(settings: WorkerSettings, stopping: threading.Event) -> None:
    settings = settings._replace(drain_seconds=0)  # The portal would be down meanwhile.
    # -P keeps the current folder, which may be anybody's checkout, off the import path.
    command = [sys.executable, "-P", "-m", "artifactize.server.worker", json.dumps(settings)]
    while not stopping.is_set():
        # The worker ends when its standard input does, so it cannot outlive a killed server.
        with subprocess.Popen(command, stdin=subprocess.PIPE) as worker:
            while worker.poll() is None and not stopping.wait(CHECK_SECONDS):
                pass
            _stop(worker)
        if not stopping.wait(RESTART_SECONDS):
            logger.warning("The worker ended with status %s. Starting another.", worker.returncode)


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.terminate()
    try:
        worker.wait(STOP_SECONDS)
    except subprocess.TimeoutExpired:
        worker.kill()
