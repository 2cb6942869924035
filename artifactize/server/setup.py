"""Opening an installation, and creating or upgrading it if need be."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import django
from django.conf import settings
from django.db import DatabaseError, connection

from artifactize import state
from runs.errors import Unavailable

SETUP_LOCK = int.from_bytes(b"artf-set")
NEWER_SCHEMA = "A newer version of artifactize has upgraded the database."
OLDER_SCHEMA = "The database is that of an older version of artifactize."


def join_as_worker(state_folder: str) -> None:
    """It upgrades nothing: that would pull the tables from under the hosts that are running."""
    with unmigrated(state_folder):
        from artifactize.hosts.agreement import join
        from artifactize.hosts.schema import read_schema

        schema = read_schema()
        if schema.applied and schema.pending and not schema.unknown:
            raise Unavailable(
                f"{OLDER_SCHEMA} Start this version's `artifactize serve` first, which upgrades it."
            )
        migrate()
        join()
        state.note_database(state_folder)
        learn_public_url()


@contextmanager
def unmigrated(state_folder: str, public_url: str | None = None) -> Iterator[None]:
    """The database as it is. Meanwhile no other process, on any host, opens the installation."""
    prepare_environment(state_folder, public_url)
    try:
        with _alone_in(state_folder):
            django.setup()
            with _alone_in_database():
                yield
    except DatabaseError as error:
        raise Unavailable(f"Cannot open the database: {error}") from None


def prepare_environment(state_folder: str, public_url: str | None = None) -> None:
    state.check_database(state_folder)
    public_url = (
        public_url
        or os.environ.get(state.URL_VARIABLE)
        or state.read_server(state_folder).get("public_url")
    )
    os.environ["DJANGO_SETTINGS_MODULE"] = "artifactize.settings"
    os.environ[state.STATE_VARIABLE] = state_folder
    if public_url:
        os.environ[state.URL_VARIABLE] = public_url
    try:
        state.create(state_folder)
    except OSError as error:
        raise Unavailable(f"Cannot use {state_folder} for state: {error.strerror}.") from None


def migrate() -> None:
    from django.core.management import call_command
    from huey.contrib.djhuey import HUEY

    from artifactize.hosts.schema import read_schema

    schema = read_schema()
    if schema.unknown:
        raise Unavailable(f"{NEWER_SCHEMA} Install that version here too.")
    if schema.pending and _has_workers_elsewhere():
        raise Unavailable(
            f"{OLDER_SCHEMA} Its workers are still running. Stop it on every host, and try again."
        )
    with connection.wrap_database_errors:  # Huey raises the driver's own.
        HUEY.storage.initialize_schema()
    if schema.pending:
        call_command("migrate", interactive=False, verbosity=0)


def _has_workers_elsewhere() -> bool:
    from runs.models import Worker

    return (
        connection.vendor == "postgresql"
        and Worker._meta.db_table in connection.introspection.table_names()
        and Worker.objects.alive().exists()
    )


@contextmanager
def _alone_in(state_folder: str) -> Iterator[None]:
    with open(os.path.join(state_folder, "setup.lock"), "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def _alone_in_database() -> Iterator[None]:
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SETUP_LOCK])
    try:
        yield
    finally:
        # A connection that has broken has let go already.
        with suppress(DatabaseError), connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SETUP_LOCK])


def learn_public_url() -> None:
    """For a host where `serve` has never run. Settings are made before the database can be read."""
    from artifactize.hosts.models import Installation

    if state.URL_VARIABLE in os.environ:
        return
    if url := Installation.objects.values_list("public_url", flat=True).first():
        settings.PUBLIC_URL = url
        if "ARTIFACTIZE_EMAIL_FROM" not in os.environ:
            settings.DEFAULT_FROM_EMAIL = f"artifactize@{urlsplit(url).hostname}"
