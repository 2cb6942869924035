"""Django's SQLite backend for many short-lived threads: spare connections, and a line to write."""

import sqlite3
import threading
from collections import deque
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from django.db.backends.sqlite3 import base

SPARES = 4


class DatabaseWrapper(base.DatabaseWrapper):
    _spares: deque[sqlite3.Connection] | None = None
    """A new connection reads the schema anew."""
    _line = threading.Lock()
    """SQLite's own waiters poll ever more seldom, so the longest waiting are the last served."""
    _has_turn = False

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

    def _start_transaction_under_autocommit(self) -> None:
        if self._spares is not None:
            self._has_turn = self._line.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"])
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._end_turn()
            raise

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]  # If it fails, a rollback follows.
        self._end_turn()

    def _rollback(self) -> None:
        super()._rollback()  # type: ignore[misc]  # If it fails, the connection is closed.
        self._end_turn()

    def _end_turn(self) -> None:
        if self._has_turn:
            self._has_turn = False
            self._line.release()

    def _close(self) -> None:
        self._end_turn()
        is_sound = not (self.errors_occurred or self.connection.in_transaction)
        if self._spares is None or len(self._spares) >= SPARES or not is_sound:
            super()._close()  # type: ignore[misc]
        else:
            # One that is half read would keep the next request in the past.
            for cursor in list(self._cursors):
                cursor.close()
            self._spares.append(self.connection)
        self._cursors.clear()
