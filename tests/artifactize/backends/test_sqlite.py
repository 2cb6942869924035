from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest
from django.db.utils import ConnectionHandler, OperationalError

from artifactize.backends.sqlite.base import DatabaseWrapper

TIMEOUT = 10


@pytest.fixture
def connect(tmp_path, monkeypatch, django_db_blocker):
    monkeypatch.setattr(DatabaseWrapper, "_spares", None)
    DatabaseWrapper.start_pooling()
    options = {"init_command": "PRAGMA journal_mode=WAL", "transaction_mode": "IMMEDIATE"}
    database = {
        "ENGINE": "artifactize.backends.sqlite",
        "NAME": tmp_path / "db",
        "OPTIONS": options | {"timeout": TIMEOUT},
    }
    handler = ConnectionHandler({"default": database})
    with django_db_blocker.unblock():
        yield lambda: handler.create_connection("default")


def test_a_spare_connection_has_nothing_left_of_its_last_request(connect):
    writer, first = connect(), connect()
    writer.cursor().execute("CREATE TABLE t AS VALUES (1), (2), (3)")
    half_read = first.cursor().execute("SELECT * FROM t")
    assert half_read.fetchone() == (1,)
    used = first.connection
    first.close()
    writer.cursor().execute("DELETE FROM t")

    with closing(connect()) as second:
        assert second.cursor().execute("SELECT count(*) FROM t").fetchone() == (0,)
        assert second.connection is used
        second.cursor().execute("BEGIN")
    with closing(connect()) as third:
        third.ensure_connection()
        assert third.connection is not used


@pytest.mark.parametrize("end", ["commit", "rollback", "close"])
def test_the_next_writer_goes_on_however_a_transaction_ends(connect, end):
    def write(number):
        with closing(begun(connect())) as own:
            own.cursor().execute("INSERT INTO t VALUES (%s)", [number])
            own.commit()

    connect().cursor().execute("CREATE TABLE t (n)")
    first = begun(connect())
    with ThreadPoolExecutor() as threads:
        waiting = [threads.submit(write, number) for number in range(3)]
        assert not wait(waiting, timeout=0.05).done
        getattr(first, end)()
        assert not wait(waiting, timeout=TIMEOUT / 2).not_done
    assert connect().cursor().execute("SELECT count(*) FROM t").fetchone() == (3,)


def test_a_writer_that_could_not_begin_holds_up_nobody(connect):
    impatient, other_process = connect(), connect()
    other_process.cursor().execute("BEGIN IMMEDIATE")
    impatient.cursor().execute("PRAGMA busy_timeout=0")
    with pytest.raises(OperationalError, match="locked"):
        begun(impatient)
    other_process.close()

    with ThreadPoolExecutor() as threads:
        threads.submit(lambda: begun(connect()).close()).result(TIMEOUT / 2)


def begun(connection):
    connection.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)
    return connection
