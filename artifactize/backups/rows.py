"""Rows as a backup holds them, which is the same whatever database they came from.

No model is built, so no default, `auto_now` or signal touches a value. JSON stays the text that
it was stored as, with its order and its escapes.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from django.db import connection
from django.db.models import Field, Model

from artifactize.backups.archive import Batch
from runs.trees.limits import MIB

Column = Field[Any, Any]
Converter = Callable[[Any], Any]

_BATCH_BYTES, _VALUE_BYTES = MIB, 64
_TEXTS = ("CharField", "TextField", "SlugField", "FileField", "JSONField")
_AS_THEY_ARE = (*_TEXTS, "BinaryField", "BooleanField", "FloatField", "IntegerField", "AutoField")


def columns_of(model: type[Model]) -> dict[str, Column]:
    fields = model._meta.local_concrete_fields
    return {str(each.column): each for each in fields if not each.generated}


def packed(columns: Sequence[Column], rows: Iterable[Sequence[Any]]) -> Iterator[Batch]:
    """Batches of about a megabyte, however large or small the rows are."""
    converters = _converters(columns, _reader)
    sized = [at for at, each in enumerate(columns) if _kind(each) in (*_TEXTS, "BinaryField")]
    batch: Batch = []
    size = 0
    for stored in rows:
        batch.append(row := _converted(list(stored), converters))
        size += _VALUE_BYTES * len(row) + sum([len(row[at]) for at in sized if row[at]])
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def unpacked(columns: Sequence[Column], batches: Iterable[Batch]) -> Iterator[Batch]:
    converters = _converters(columns, _writer)
    for batch in batches:
        yield [_converted(row, converters) for row in batch]


def without_nuls(
    columns: Sequence[Column], batches: Iterable[Batch], replaced: Counter[str]
) -> Iterator[Batch]:
    """PostgreSQL's text cannot hold a NUL. `replaced` counts the values, by column."""
    texts = [at for at, each in enumerate(columns) if _kind(each) in _TEXTS]
    for batch in batches:
        for at in texts:
            for row in [row for row in batch if row[at] and "\0" in row[at]]:
                row[at] = row[at].replace("\0", "\N{REPLACEMENT CHARACTER}")
                replaced[f"{columns[at].model._meta.db_table}.{columns[at].column}"] += 1
        yield batch


def _converters(
    columns: Sequence[Column], choose: Callable[[Column], Converter]
) -> list[tuple[int, Converter]]:
    return [
        (at, choose(_target(each)))
        for at, each in enumerate(columns)
        if not _kind(each).endswith(_AS_THEY_ARE)
    ]


def _converted(row: list[Any], converters: Sequence[tuple[int, Converter]]) -> list[Any]:
    for at, convert in converters:
        if row[at] is not None:
            row[at] = convert(row[at])
    return row


def _reader(column: Column) -> Converter:
    if _kind(column) == "DateTimeField":
        return _aware
    expression = column.get_col(column.model._meta.db_table)
    steps = connection.ops.get_db_converters(expression)

    def read(value: Any) -> Any:
        for step in steps:
            value = step(value, expression, connection)
        return value

    return read


def _writer(column: Column) -> Converter:
    if _kind(column) == "DateTimeField":
        return connection.ops.adapt_datetimefield_value
    prepare = partial(column.get_db_prep_save, connection=connection)
    return lambda value: prepare(column.to_python(value))


def _aware(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _target(column: Any) -> Column:
    """A foreign key is stored as what it refers to."""
    while column.is_relation:
        column = column.target_field
    target: Column = column
    return target


def _kind(column: Column) -> str:
    return _target(column).get_internal_type()
