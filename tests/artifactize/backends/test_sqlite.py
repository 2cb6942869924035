from contextlib import closing

import pytest
from django.db.utils import ConnectionHandler

from artifactize.backends.sqlite.base import DatabaseWrapper


@pytest.fixture
def connect(tmp_path, monkeypatch, django_db_blocker):
    monkeypatch.setattr(DatabaseWrapper, "_spares", None)
    DatabaseWrapper.start_pooling()
    options = {"init_command": "PRAGMA journal_mode=WAL"}
    database = {
        "ENGINE": "artifactize.backends.sqlite",
        "NAME": tmp_path / "db",
        "OPTIONS": options,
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
