import os
from contextlib import suppress
from queue import Queue

import pytest
from django.db import connection, transaction

from runs import bells
from tests.support.servers import PATIENCE


@pytest.fixture
def heard(transactional_db):
    rung = Queue()
    with bells.listening({name: lambda name=name: rung.put(name) for name in ("first", "last")}):
        assert {rung.get(timeout=PATIENCE), rung.get(timeout=PATIENCE)} == {"first", "last"}
        yield lambda: rung.get(timeout=PATIENCE)
    assert rung.empty()


def test_a_bell_rings_only_for_what_is_committed(heard):
    with suppress(ZeroDivisionError), transaction.atomic():
        bells.ring("first")
        raise ZeroDivisionError
    with transaction.atomic():
        bells.ring("unwanted", "last")

    assert heard() == "last"


def test_a_listener_that_was_cut_off_harms_nobody(heard, settings):
    left = settings.STATE_DIR / "bells" / "killed"
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND query LIKE 'LISTEN%'"
            )
        assert {heard(), heard()} == {"first", "last"}
    else:
        os.mkfifo(left)

    bells.ring("last")

    assert (heard(), left.exists()) == ("last", False)
