"""Whole tables out of SQLite or PostgreSQL, and into them. Neither is ever held in memory."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction

from artifactize.backups.archive import Batch

_quote = connection.ops.quote_name


class _Sql:
    def clear(self, table: str) -> None:
        _run(f"DELETE FROM {_quote(table)}")


class Sqlite(_Sql):
    name = "SQLite"
    holds_nul = True

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """All reads see one moment. `atomic` would take the write lock, and stop the server."""
        _run("BEGIN DEFERRED")
        try:
            yield
        finally:
            connection.connection.rollback()

    def select(self, table: str, columns: Sequence[str]) -> Generator[Sequence[Any]]:
        with connection.cursor() as cursor:
            yield from cursor.execute(f"SELECT {_listed(columns)} FROM {_quote(table)}")

    def last_id(self, table: str, column: str) -> int | None:
        found = _run("SELECT seq FROM sqlite_sequence WHERE name = %s", table)
        return found[0][0] if found else None

    @contextmanager
    def loading(self, tables: Collection[str]) -> Iterator[None]:
        """One transaction. Rows refer to each other in circles, so they are checked at its end."""
        _run("PRAGMA cache_size = -32768")
        with connection.constraint_checks_disabled(), transaction.atomic():
            yield
            connection.check_constraints(list(tables))

    def insert(self, table: str, columns: Sequence[str], batches: Iterable[Batch]) -> None:
        places = ", ".join(["%s"] * len(columns))
        sql = f"INSERT INTO {_quote(table)} ({_listed(columns)}) VALUES ({places})"
        with connection.cursor() as cursor:
            for batch in batches:
                cursor.executemany(sql, batch)

    def set_last_id(self, table: str, column: str, last: int) -> None:
        last = max(last, self.last_id(table, column) or 0)
        _run("DELETE FROM sqlite_sequence WHERE name = %s", table)
        _run("INSERT INTO sqlite_sequence VALUES (%s, %s)", table, last)


class Postgres(_Sql):
    name = "PostgreSQL"
    holds_nul = False

    @contextmanager
    def frozen(self) -> Iterator[None]:
        with transaction.atomic(durable=True):
            _run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            self._take_time()
            yield

    def select(self, table: str, columns: Sequence[str]) -> Generator[Sequence[Any]]:
        # Row by row: a cursor's page of a thousand files would be a gigabyte.
        with connection.cursor() as cursor, connection.wrap_database_errors:
            yield from cursor.stream(f"SELECT {_listed(columns)} FROM {_quote(table)}")

    def last_id(self, table: str, column: str) -> int | None:
        sql = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s)::regclass)"
        last: int | None = _run(sql, _quote(table), column)[0][0]
        return last

    @contextmanager
    def loading(self, tables: Collection[str]) -> Iterator[None]:
        """One transaction. As in pg_restore, a foreign key is checked once, not for each row."""
        with transaction.atomic():
            self._take_time()
            keys = _run(
                "SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) "
                "FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%s::regclass[])",
                list(map(_quote, tables)),
            )
            for table, name, _ in keys:
                _run(f"ALTER TABLE {table} DROP CONSTRAINT {name}")
            yield
            _run(f"ANALYZE {_listed(tables)}")  # Or the first queries are planned for no rows.
            for table, name, definition in keys:
                _run(f"ALTER TABLE {table} ADD CONSTRAINT {name} {definition}")

    def insert(self, table: str, columns: Sequence[str], batches: Iterable[Batch]) -> None:
        sql = f"COPY {_quote(table)} ({_listed(columns)}) FROM STDIN"
        with (
            connection.cursor() as cursor,
            connection.wrap_database_errors,
            cursor.copy(sql) as copy,
        ):
            for batch in batches:
                for row in batch:
                    copy.write_row(row)

    def set_last_id(self, table: str, column: str, last: int) -> None:
        last = max(last, _run(f"SELECT max({_quote(column)}) FROM {_quote(table)}")[0][0] or 0)
        if last:
            _run("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", _quote(table), column, last)

    def _take_time(self) -> None:
        _run("SET LOCAL statement_timeout = 0")
        _run("SET LOCAL idle_in_transaction_session_timeout = 0")


Database = Sqlite | Postgres


def database_in_use() -> Database:
    return Postgres() if connection.vendor == "postgresql" else Sqlite()


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(_quote, names))


def _run(sql: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return cursor.fetchall() if cursor.description else []
