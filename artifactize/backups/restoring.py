"""`restore`: the backup's own schema, its files and its rows, and then the later migrations.

The rows arrive in one transaction. Whatever fails before it commits, the target is still empty.
"""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import DatabaseError, DataError, connection
from django.utils import timezone

from artifactize import state
from artifactize.backups.archive import Manifest, Reader, key_digest
from artifactize.backups.databases import database_in_use
from artifactize.backups.rows import columns_of, unpacked, without_nuls
from artifactize.backups.schema import OF_THE_HOSTS, Schema
from artifactize.server.setup import migrate
from runs.auditlog.entries import Event, record
from runs.errors import Conflict, Refusal, Unavailable
from runs.models import Worker
from runs.retention.actions import BETWEEN_PRUNES
from runs.retention.models import Retention
from runs.snapshots.blobs import save_file

_OF_NO_WORTH = ("django_content_type", "auth_permission", *OF_THE_HOSTS)
"""Tables that have rows though nobody has stored anything."""
_OUTBOXES = ("webhooks_delivery", "mail_letter")


class Restored(NamedTuple):
    database: str
    withheld: int
    """Webhook messages and letters that the original server has probably sent."""
    nuls: Counter[str]
    retention_days: int | None


def restore(backup: Reader, path: Path) -> Restored:
    manifest = backup.manifest
    schema = Schema(manifest.migrations, str(path))
    try:
        present = Schema.applied()
        _require_empty(present)
        key = _key_to_keep(backup)
        if not set(present.migrations) <= set(schema.migrations):
            present.drop()
        schema.create()
        with _files_in_place(backup):
            if key:
                state.write_private(os.path.join(settings.STATE_DIR, "secret_key"), key)
            restored = _load(backup, schema)
    except DataError as error:
        raise Refusal(
            f"Nothing was restored, since a value does not fit this database: {error}\n"
            "Correct it in the original, and back that up again."
        ) from None
    except DatabaseError as error:
        raise Unavailable(f"Nothing was restored. The database said: {error}") from None
    except OSError as error:
        raise Unavailable(f"Nothing was restored: {error.strerror or error}.") from None
    try:
        migrate()
        record(Event.RESTORED, None, None, path.name, made_at=manifest.made_at)
    except DatabaseError as error:
        raise Unavailable(
            f"It is restored, but not yet upgraded, which `serve` will try again: {error}"
        ) from None
    return restored


def _require_empty(present: Schema) -> None:
    place = f"The database {connection.settings_dict['NAME']}"
    advice = "Restore into a new --state-dir, and on PostgreSQL into a new database."
    if Worker._meta.db_table in present.tables and Worker.objects.alive().exists():
        raise Conflict(f"{place} belongs to a running server or worker. {advice}", code="running")
    for name, model in present.tables.items():
        if name not in _OF_NO_WORTH and model._base_manager.exists():
            raise Conflict(f"{place} already has data. {advice}", code="not_empty")


def _key_to_keep(backup: Reader) -> str | None:
    """None if the key in use is the right one."""
    if key_digest(settings.SECRET_KEY) == backup.manifest.key_digest:
        return None
    key, variable = backup.secret_key(), state.KEY_VARIABLE
    if key is None:
        raise Refusal(
            f"The backup has no secret key in it. Set {variable} to that of its server.",
            code="wrong_key",
        )
    if os.environ.get(variable):
        raise Refusal(
            f"{variable} is not the backup's key, so its secrets could not be read. "
            "Unset it, or set it to what `unzip -p FILE secret_key` prints.",
            code="wrong_key",
        )
    _require_own_folder()
    return key


def _require_own_folder() -> None:
    """With DATABASE_URL, the database can be empty though the folder is in use."""
    folder = settings.STATE_DIR
    has_other = connection.vendor != "sqlite" and (folder / state.DATABASE_FILE).exists()
    if has_other or state.read_server(str(folder)):
        raise Conflict(
            f"{folder} has another installation's secret key, which would be lost. "
            "Restore into a new --state-dir.",
            code="not_empty",
        )


@contextmanager
def _files_in_place(backup: Reader) -> Iterator[None]:
    """A storage may have them already: the original's own, or that of a restore that was killed."""
    added: list[str] = []
    try:
        for location in backup.manifest.files:
            if not _is_in_place(location, content := backup.file(location)):
                default_storage.delete(location)  # Named by its digest, so it is damaged.
                added.append(location)
                save_file(location, content)
        yield
    except Exception:
        with suppress(OSError):
            for location in added:
                default_storage.delete(location)
        raise


def _is_in_place(location: str, content: bytes) -> bool:
    with suppress(FileNotFoundError), default_storage.open(location) as file:
        return bool(file.read() == content)
    return False


def _load(backup: Reader, schema: Schema) -> Restored:
    database, nuls = database_in_use(), Counter[str]()
    with database.loading(schema.tables):
        _require_empty(schema)  # Another host may have started meanwhile.
        for name in schema.tables.keys() & _OF_NO_WORTH:
            database.clear(name)
        for name, table in backup.manifest.tables.items():
            model = schema.tables[name]
            columns = [*map(columns_of(model).__getitem__, table.columns)]
            batches = unpacked(columns, backup.batches(name))
            if not database.holds_nul:
                batches = without_nuls(columns, batches, nuls)
            database.insert(name, table.columns, batches)
            if serial := model._meta.auto_field:
                database.set_last_id(name, str(serial.column), table.last_id or 0)
        withheld = _withhold_messages(backup.manifest, schema)
        retention_days = _put_off_pruning(schema)
    return Restored(database.name, withheld, nuls, retention_days)


def _put_off_pruning(schema: Schema) -> int | None:
    """Or the first worker would at once drop the very history that was to be got back."""
    if not (model := schema.tables.get(Retention._meta.db_table)):
        return None
    periods = model._base_manager.exclude(days=None)
    periods.update(due_at=timezone.now() + BETWEEN_PRUNES)
    return periods.values_list("days", flat=True).first()


def _withhold_messages(manifest: Manifest, schema: Schema) -> int:
    """A second copy could also tell of a GREEN that has since been overturned."""
    if not manifest.was_running:
        return 0
    outboxes = (schema.tables[name]._base_manager for name in _OUTBOXES if name in schema.tables)
    return sum(outbox.exclude(due_at=None).update(due_at=None) for outbox in outboxes)
