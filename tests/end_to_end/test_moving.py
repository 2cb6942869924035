"""The move from SQLite to PostgreSQL in one state folder, as docs/backups.md has it."""

from contextlib import closing

import pytest

from tests.support.postgres import Postgres, programs
from tests.support.servers import Server


@pytest.mark.skipif(not programs(), reason="PostgreSQL is not installed.")
def test_a_command_that_lacks_the_new_database_refuses_the_old(tmp_path):
    host, file = Server(tmp_path, migrated=False, database_url="unused"), tmp_path / "move.backup"
    del host.env["DATABASE_URL"]

    def codes(*commands, **env):
        return [host.run(*each, env=env).returncode for each in commands]

    with closing(Postgres()) as postgres, closing(host):
        host.start("--no-worker").stop()
        assert codes(["backup", file]) == [0]
        assert codes(["restore", file], ["backup", file], DATABASE_URL=postgres.url) == [0, 0]
        saved = file.read_bytes()

        assert codes(["login-link"], ["prune", "--set-days", 3], ["serve", "--port", 0]) == [2] * 3
        assert "DATABASE_URL is not set" in host.run("backup", file).stderr
        assert file.read_bytes() == saved

        (host.state / "on_postgresql").unlink()
        host.run("doctor", "--adopt")
        host.start("--no-worker")
