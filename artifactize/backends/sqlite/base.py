"""Django's SQLite backend, with a few spare connections. A new one reads the schema anew."""

import sqlite3
from collections import deque
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from django.db.backends.sqlite3 import base

SPARES = 4


class DatabaseWrapper(base.DatabaseWrapper):
    _spares: deque[sqlite3.Connection] | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()

    @classmethod
    def start_pooling(cls) -> None:
        """For the web process, where each request has a thread. A worker's threads last."""
        cls._spares = deque()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if self._spares is not None:
            with suppress(IndexError):
                return self._spares.pop()
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        self._cursors.add(cursor := super().create_cursor(name))
        return cursor

    def _close(self) -> None:
        is_sound = not (self.errors_occurred or self.connection.in_transaction)
        if self._spares is None or len(self._spares) >= SPARES or not is_sound:
            super()._close()  # type: ignore[misc]
        else:
            # One that is half read would keep the next request in the past.
            for cursor in list(self._cursors):
                cursor.close()
            self._spares.append(self.connection)
        self._cursors.clear()
