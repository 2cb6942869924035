from collections.abc import Iterator
from typing import Any

from django.db import DatabaseError, OperationalError, connection, transaction
from django.utils import timezone

from artifactize.doctor.diagnosis import Diagnosis, ok, problem, warning
from artifactize.hosts.schema import read_schema
from artifactize.server.setup import NEWER_SCHEMA, OLDER_SCHEMA

PATIENCE_MS = 10_000
LARGEST_SKEW_SECONDS = 5
_RESTORE = "Open the last backup with `artifactize restore`."


def reach() -> Iterator[Diagnosis]:
    name = connection.settings_dict["NAME"]
    try:
        if connection.vendor == "postgresql":
            version = _ask("SHOW server_version").split()[0]
            _ask(f"SELECT set_config('statement_timeout', '{PATIENCE_MS}', false)")
            yield ok(f"PostgreSQL {version} has {name}.")
        else:
            _ask(f"PRAGMA busy_timeout = {PATIENCE_MS}")
            _ask("SELECT count(*) FROM sqlite_master")
            yield ok(f"SQLite {_ask('SELECT sqlite_version()')} has {name}.")
    except DatabaseError as error:
        yield problem(
            f"{name} cannot be opened: {' '.join(str(error).split())}",
            "See that PostgreSQL is up and admits this host, and check DATABASE_URL."
            if connection.vendor == "postgresql"
            else f"Run it as the server's account, on a disk with room. If damaged: {_RESTORE}",
        )


def condition(deep: bool) -> Iterator[Diagnosis]:
    return _of_postgres() if connection.vendor == "postgresql" else _of_sqlite(deep)


def migrations() -> Iterator[Diagnosis]:
    schema = read_schema()
    if schema.unknown:
        yield problem(NEWER_SCHEMA, "Install that version here too.")
    elif not schema.applied:
        yield problem("The database is empty.", "Start `artifactize serve`, which fills it.")
    elif schema.pending:
        yield problem(
            OLDER_SCHEMA, "Stop the old version on every host, and start `artifactize serve`."
        )
    else:
        yield ok(f"All {schema.applied} are applied.")


def _of_postgres() -> Iterator[Diagnosis]:
    if _ask("SHOW transaction_read_only") == "on":
        yield problem("It is read-only.", "Point DATABASE_URL at the primary.")
    for setting in ("fsync", "synchronous_commit"):
        if _ask(f"SHOW {setting}") == "off":
            yield warning(
                f"With {setting} off, a crash can lose sign-offs that were acknowledged.",
                f"Set {setting} = on in postgresql.conf.",
            )
    used = _ask("SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL")
    if used > 0.8 * (most := int(_ask("SHOW max_connections"))):
        yield warning(
            f"{used} of its {most} connections are in use.",
            "Raise max_connections, or lower ARTIFACTIZE_POOL_SIZE.",
        )
    before, its_time, after = timezone.now(), _ask("SELECT clock_timestamp()"), timezone.now()
    skew = max(before - its_time, its_time - after).total_seconds()
    if skew > LARGEST_SKEW_SECONDS:
        yield warning(
            f"This host's clock is {skew:,.0f} seconds off the database's.", "Run NTP on both."
        )


def _of_sqlite(deep: bool) -> Iterator[Diagnosis]:
    try:
        with transaction.atomic():  # It takes the lock for writing.
            pass
    except OperationalError as error:
        yield problem(
            f"It cannot be written: {error}.",
            "End the process that holds it, which `fuser` names, or fix the file's rights.",
        )
    if deep and (verdict := _ask("PRAGMA quick_check(1)")) != "ok":
        yield problem(f"It is damaged: {' '.join(verdict.split())}", _RESTORE)


def _ask(sql: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]
