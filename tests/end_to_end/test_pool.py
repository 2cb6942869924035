import threading
from contextlib import closing

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from artifactize.backends.addresses import connection_parameters, postgres_database
from artifactize.backends.postgres import base
from artifactize.backends.postgres.queue import Queue
from tests.support.postgres import Postgres, programs

pytestmark = pytest.mark.skipif(not programs(), reason="PostgreSQL is not installed.")


def test_the_pool_and_the_queue_outlive_lost_threads_and_restarts(django_db_blocker, monkeypatch):
    def ask():
        with databases["pooled"].cursor() as cursor:
            cursor.execute("SELECT pg_backend_pid()")
            backends.append(cursor.fetchone()[0])

    monkeypatch.setattr(base, "RECONNECT_SECONDS", 0.1)
    backends = []
    with closing(Postgres()) as postgres, django_db_blocker.unblock():
        parameters = connection_parameters(postgres.url)
        databases = ConnectionHandler({"default": {}, "pooled": postgres_database(parameters)})
        queue, pooled = Queue(**parameters).storage, databases["pooled"]
        pooled.start_pooling(4)
        for _ in range(10):  # None of them gives its connection back.
            (thread := threading.Thread(target=ask)).start()
            thread.join()
        assert len(backends) == 10
        assert len(set(backends)) <= 4
        queue.enqueue(b"before")

        postgres.stop()
        postgres.start()
        ask()
        pooled.close()
        queue.enqueue(b"after")
        assert [queue.dequeue(), queue.dequeue()] == [b"before", b"after"]

        postgres.stop()
        with pytest.raises(OperationalError, match="closed"):  # Not after a wait of 30 seconds.
            ask()
        postgres.start()
        ask()
        pooled.close()
        pooled.close_pool()
        queue.close()
