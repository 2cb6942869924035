"""Whether this version and the database have the same migrations."""

from functools import cache
from typing import NamedTuple

from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


class Schema(NamedTuple):
    applied: int
    pending: int
    unknown: int
    """Applied by a newer version."""


def read_schema() -> Schema:
    applied = set(MigrationRecorder(connection).applied_migrations())
    return Schema(len(applied), len(_known() - applied), len(applied - _known()))


@cache
def _known() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).disk_migrations)
