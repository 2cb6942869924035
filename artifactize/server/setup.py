"""Opening an installation, and creating or upgrading it if need be."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.db import DatabaseError

from artifactize import state
from runs.errors import Unavailable


def open_installation(state_folder: str, public_url: str | None = None) -> None:
    """Call it before importing any model. Links use `public_url`, else that of the last `serve`."""
    public_url = public_url or state.read_server(state_folder).get("public_url")
    os.environ["DJANGO_SETTINGS_MODULE"] = "artifactize.settings"
    os.environ[state.STATE_VARIABLE] = state_folder
    if public_url:
        os.environ["ARTIFACTIZE_PUBLIC_URL"] = public_url
    try:
        state.create(state_folder)
    except OSError as error:
        raise Unavailable(f"Cannot use {state_folder} for state: {error.strerror}.") from None
    try:
        with _alone_in(state_folder):
            django.setup()
            _migrate()
    except DatabaseError as error:
        raise Unavailable(f"Cannot open the database: {error}") from None


@contextmanager
def _alone_in(state_folder: str) -> Iterator[None]:
    with open(os.path.join(state_folder, "setup.lock"), "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _migrate() -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", interactive=False, verbosity=0)
