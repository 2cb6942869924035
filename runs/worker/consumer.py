"""Huey's consumer, with one thread that waits for tasks in place of several that poll."""

import threading
import time
from typing import Any

from huey.api import Task
from huey.consumer import Consumer, Scheduler, Worker
from huey.contrib.djhuey import HUEY

from runs.host import host

MOST_TASKS = 8
POLL_SECONDS = 1


class Taker(Worker):  # type: ignore[misc]
    """Runs each task on a thread of its own, and takes none while the worker drains."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.running: set[Task] = set()
        self.stirred = threading.Event()
        self._failing = False

    def loop(self, now: None = None) -> None:
        self.stirred.clear()
        has_room = not host.draining and len(self.running) < MOST_TASKS
        try:
            if has_room and self._take():
                return
        except Exception as error:
            if not self._failing:
                self._logger.warning("Cannot read the queue of tasks: %s", error)
            self._failing = True
        self.stirred.wait(POLL_SECONDS)

    def _take(self) -> bool:
        """Whether to ask again at once. On PostgreSQL, the asking itself waits for a task."""
        task, self._failing = self.huey.dequeue(), False
        if task and host.draining:
            self.huey.enqueue(task)
        elif task:
            self.running.add(task)
            threading.Thread(target=self._execute, args=[task], name="task", daemon=True).start()
        return bool(task or self.huey.storage.blocking)

    def _execute(self, task: Task) -> None:
        try:
            self.huey.execute(task)
            self.huey.ack(task)
        except Exception:
            self._logger.exception("The task %s failed.", task.name)
        finally:
            self.running.discard(task)
            self.stirred.set()


class Timekeeper(Scheduler):  # type: ignore[misc]
    """Queues periodic tasks once a minute. No task is delayed, so it never reads the schedule."""

    def loop(self, now: None = None) -> None:
        try:
            for task in self.huey.read_periodic(now):
                self.huey.enqueue(task)
        except Exception as error:
            self._logger.warning("This minute's periodic tasks are skipped: %s", error)
        self.stop_flag.wait(61 - time.time() % 60)  # Until just after the next has begun.


class Tasks(Consumer):  # type: ignore[misc]
    worker_class = Taker
    scheduler_class = Timekeeper

    def __init__(self) -> None:
        super().__init__(HUEY)
        self._taker: Taker = self.worker_threads[0][0]

    @property
    def busy(self) -> bool:
        return bool(self._taker.running)

    def stir(self) -> None:
        """There may be a task to take. For any thread."""
        self._taker.stirred.set()
