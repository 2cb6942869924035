"""PostgresHuey on two connections for a whole process, which it replaces when they break."""

import threading
from types import SimpleNamespace
from typing import Any

from huey import PostgresHuey
from huey.storage import PostgresStorage
from psycopg import OperationalError


class QueueStorage(PostgresStorage):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Huey would LISTEN once for each thread. Here the idle ones take turns.
        self._listen_local = SimpleNamespace()
        self._turn = threading.Lock()

    def enqueue(self, data: bytes, priority: float | None = None) -> None:
        try:
            super().enqueue(data, priority)
        except OperationalError:  # It may have died while idle. Tasks bear a second delivery.
            super().enqueue(data, priority)

    def dequeue(self) -> Any:
        if not self._turn.acquire(timeout=self.read_timeout):
            return None
        try:
            return super().dequeue()
        finally:
            self._turn.release()


class Queue(PostgresHuey):  # type: ignore[misc]
    storage_class = QueueStorage
