"""A host that starts while PostgreSQL cannot serve it."""

from contextlib import closing

import psycopg
import pytest

from tests.support.postgres import Postgres, programs
from tests.support.servers import Server


@pytest.mark.skipif(not programs(), reason="PostgreSQL is not installed.")
@pytest.mark.parametrize("connections", [0, 1], ids=["at once", "for the queue"])
def test_a_refused_connection_is_told_in_plain_words(tmp_path, connections):
    with closing(Postgres()) as postgres:
        with psycopg.connect(postgres.url, autocommit=True) as admin:
            admin.execute(f"CREATE ROLE portal LOGIN CONNECTION LIMIT {connections}")
        url = postgres.url.replace("postgres@", "portal@")
        with closing(Server(tmp_path, database_url=url)) as host:
            ended = host.run("serve", "--port", 0)
    assert ended.returncode == 2
    assert ended.stderr.startswith("Cannot open the database: ")
    assert "too many connections" in ended.stderr
