"""What the ORM lacks: JSON kept as it was written, and cheap queries on thousands of rows."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet, ValidationError
from django.db import connection, models, transaction

from runs.errors import Refusal

T = TypeVar("T")
Row = Mapping[str, Any]


class JsonField(models.Field[Any, Any]):
    """PostgreSQL's jsonb would reorder a schema's fields, and refuse a NUL in a string."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: object) -> Any:
        if value == "[]":  # As most Requests' mutexes are.
            return []
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))


@models.Field.register_lookup
@models.ForeignObject.register_lookup
class Among(models.Lookup[Iterable[str] | Iterable[int]]):
    """`__in` for any number of values, as one parameter. Django prepares each of `__in`'s alone."""

    lookup_name = "among"

    def get_prep_lookup(self) -> list[str | int]:
        return list(self.rhs)

    def process_lhs(self, *arguments: Any, **options: Any) -> Any:
        if not self.rhs:
            raise EmptyResultSet  # Which spares the query, as `__in` does.
        return super().process_lhs(*arguments, **options)

    def as_sqlite(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} IN (SELECT value FROM json_each(%s))", [*parameters, json.dumps(self.rhs)]

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        column, parameters = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s)", [*parameters, self.rhs]


def validate(instance: models.Model) -> None:
    """Refuse values that its fields do not allow."""
    try:
        instance.clean_fields()
    except ValidationError as error:
        causes = (f"{name}: {' '.join(texts)}" for name, texts in error.message_dict.items())
        raise Refusal(" ".join(causes)) from None


def after_commit(task: Callable[..., object], *arguments: object) -> None:
    """Queue a task that a sweep makes up for, so its loss is logged and fails nothing."""
    # Not a `partial`: Django would fail on logging it, since it has no name.
    transaction.on_commit(lambda: task(*arguments), robust=True)


def batches(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """The default size keeps an `IN` list below every database's limit on parameters."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def insert_many(model: type[models.Model], rows: Sequence[Row], on_conflict: str = "") -> None:
    """`bulk_create` without the instances, which cost several times the insert itself."""
    if rows:
        columns = [_quote(name) for name in rows[0]]
        _execute(
            f"INSERT INTO {_quote(model._meta.db_table)} ({', '.join(columns)}) "
            f"VALUES ({', '.join(['%s'] * len(columns))}) {on_conflict}",
            model,
            list(rows[0]),
            rows,
        )


def update_many(model: type[models.Model], rows: Sequence[Row]) -> None:
    """`bulk_update` by `id`, without its CASE expression, whose cost is quadratic."""
    if rows:
        names = [name for name in rows[0] if name != "id"]
        assignments = ", ".join(f"{_quote(name)} = %s" for name in names)
        sql = f"UPDATE {_quote(model._meta.db_table)} SET {assignments} WHERE id = %s"
        _execute(sql, model, [*names, "id"], rows)


def _execute(sql: str, model: type[models.Model], names: list[str], rows: Sequence[Row]) -> None:
    adapters = [(name, _adapter(model._meta.get_field(name))) for name in names]
    values = [
        [adapt(row[name]) if adapt else row[name] for name, adapt in adapters] for row in rows
    ]
    with connection.cursor() as cursor:
        cursor.executemany(sql, values)


def _adapter(field: object) -> Callable[[Any], Any] | None:
    if isinstance(field, JsonField):
        return field.get_prep_value
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    return None


def _quote(name: str) -> str:
    return connection.ops.quote_name(name)
