"""Django's PostgreSQL backend, with a pool that outlives restarts and abandoned requests."""

import threading
import weakref
from contextlib import suppress
from typing import Any

from django.db.backends.postgresql import base
from psycopg import OperationalError
from psycopg_pool import ConnectionPool

RECONNECT_SECONDS = 3
"""Requests sit out an outage this short. In a longer one they fail, rather than pile up."""
WAIT_SECONDS = 30
IDLE_SECONDS = 10

_borrower = threading.local()


class _Loan:
    """Lives as long as the thread that has borrowed a connection."""


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any
    _connection_pools: dict[str, Any]

    def start_pooling(self, size: int) -> None:
        """For the web process, where each request has a thread. A worker's threads last."""
        self.close()
        self.settings_dict["OPTIONS"]["pool"] = {
            "min_size": min(size, 2),
            "max_size": size,
            "timeout": WAIT_SECONDS,
            "max_idle": IDLE_SECONDS,
            "reconnect_timeout": RECONNECT_SECONDS,
            "reconnect_failed": self._turn_away,
        }

    def _configure_connection(self, connection: Any) -> bool:
        """Compiling a query takes longer than any of ours does."""
        super()._configure_connection(connection)  # type: ignore[misc]
        connection.execute("SET jit = off")
        return True

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if not self.pool:
            return connection
        if not hasattr(_borrower, "loan"):
            # Django closes nothing for a request that Daphne cancels after its client has left.
            _borrower.loan = _Loan()
            weakref.finalize(_borrower.loan, self._close).atexit = False  # type: ignore[attr-defined]
        try:
            ConnectionPool.check_connection(connection)
        except OperationalError:
            # The others are as dead. The pool's own check would pause for ever longer over each.
            connection._pool.drain()
            connection._pool.putconn(connection)
            return super().get_new_connection(conn_params)
        return connection

    def _turn_away(self, pool: ConnectionPool) -> None:
        """Those who wait fail now. The next request starts a new pool, with no backlog of tries."""
        if not pool.get_stats()["pool_size"] and self._connection_pools.get(self.alias) is pool:
            with suppress(KeyError):
                del self._connection_pools[self.alias]
            threading.Thread(target=pool.close, daemon=True).start()  # It joins this thread.
