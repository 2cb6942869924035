"""The worker's own policy, on the test's state folder and database."""

import sys
from pathlib import Path

from django.db import connection

from tests.support.api import Api
from tests.support.checkouts import statuses
from tests.support.declarations import artf, command

PYTHON = str(Path(sys.executable).resolve())


def connecting(port):
    return command(
        PYTHON, "-ISc", f"import socket; socket.create_connection(('localhost', {port}))"
    )


def test_a_command_reaches_neither_the_key_nor_the_database(team, engine, holds, settings):
    (engine.outside / "note").write_text("Granted.")
    on_postgres = connection.vendor == "postgresql"
    evals = {
        "key": command("cat", str(settings.STATE_DIR / "secret_key")),
        "database": connecting(connection.connection.info.port)
        if on_postgres
        else command("cat", connection.settings_dict["NAME"]),
        "granted-file": command("cat", str(engine.outside / "note")),
        "other-port": connecting(holds.server_address[1]),
    }
    api = Api(team.member, team.project)

    run = api.verify(engine, {"app/index.artf": artf("app", evals)})

    assert statuses(run) == {
        "app/database": "RED",
        "app/key": "RED",
        "app/granted-file": "GREEN",
        "app/other-port": "GREEN",
    }
    for request in run["requests"]:
        log = api.get(f"requests/{request['id']}/logs").text
        assert ("Permission denied" in log) == (request["status"] == "RED")
