"""`backup`: every table at one moment, then the large files that those rows name."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, NamedTuple

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import DatabaseError
from django.db.models import Model
from django.utils import timezone

from artifactize.backups.archive import (
    Batch,
    Loss,
    Manifest,
    Table,
    Writer,
    key_digest,
    opened,
)
from artifactize.backups.databases import database_in_use
from artifactize.backups.rows import columns_of, packed
from artifactize.backups.schema import OF_THE_HOSTS, Schema
from artifactize.state import NoInstallation
from runs.auditlog.entries import Event, record
from runs.errors import Refusal, Unavailable
from runs.models import Worker
from runs.projects.models import Project, User
from runs.projects.secrets import decrypt
from runs.snapshots.keeping import content_kept
from runs.snapshots.models import Blob
from runs.trees.tree import digest_of

OUTAGE = 20
"""After so many failed reads in a row no more are tried, or the rows would be saved hours late."""


class Saved(NamedTuple):
    path: Path
    manifest: Manifest


def back_up(path: Path, *, with_key: bool = True) -> Saved:
    """The database may be of an earlier version, so that a backup can come before an upgrade."""
    path = Path(os.path.realpath(path))
    try:
        replaces = _holds_a_backup(path)
        with _draft_beside(path) as draft:
            with closing(Writer(draft)) as writer, content_kept():
                manifest = _Backup(writer).write(with_key)
            if replaces and not manifest.is_whole:
                # The earlier one may have the only whole copy of what is lost.
                path = path.with_name(f"{path.name}.incomplete")
            os.replace(draft.name, path)
        _sync_folder(path.parent)
    except OSError as error:
        raise Unavailable(f"No backup was written to {path}: {error.strerror or error}.") from None
    except DatabaseError as error:
        raise Unavailable(f"No backup was written. The database said: {error}") from None
    if Schema.applied().is_current:
        with suppress(DatabaseError):  # A full disk or a standby's database is worth saving too.
            record(Event.BACKED_UP, None, None, path.name, whole=manifest.is_whole)
    return Saved(path, manifest)


class _Large(NamedTuple):
    project: int
    digest: str
    location: str


class _Backup:
    def __init__(self, writer: Writer) -> None:
        self._writer, self._database = writer, database_in_use()
        self._projects: dict[int, str] = {}
        self._large: list[_Large] = []
        self._losses: list[Loss] = []
        self._failures = 0

    def write(self, with_key: bool) -> Manifest:
        with self._database.frozen():
            schema, made_at = Schema.applied(), timezone.now()
            if not (schema.migrations and User.objects.exists()):
                raise NoInstallation(f"{settings.STATE_DIR}, on {self._database.name}")
            was_running = Worker.objects.alive().exists()
            self._projects = dict(Project.objects.values_list("pk", "name"))
            tables = {
                name: self._add_table(model)
                for name, model in schema.tables.items()
                if name not in OF_THE_HOSTS
            }
            unreadable = sum(map(_unreadable_secrets, schema.tables.values()))
        # Files never change, so the database need not keep its past while they are read.
        files = [each.location for each in self._large if self._add_file(each)]
        if with_key:
            self._writer.add_secret_key(settings.SECRET_KEY)
        manifest = Manifest(
            version=version("artifactize"),
            made_at=made_at,
            database=self._database.name,
            was_running=was_running,
            key_digest=key_digest(settings.SECRET_KEY),
            migrations=schema.migrations,
            tables=tables,
            files=files,
            losses=self._losses,
            unreadable_secrets=unreadable,
        )
        self._writer.seal(manifest)
        return manifest

    def _add_table(self, model: type[Model]) -> Table:
        database = self._database
        name, columns, serial = model._meta.db_table, columns_of(model), model._meta.auto_field
        with closing(database.select(name, list(columns))) as stored:
            batches = packed(list(columns.values()), stored)
            if name == Blob._meta.db_table:
                batches = self._inspected(list(columns), batches)
            rows = self._writer.add_table(name, batches)
        last_id = database.last_id(name, str(serial.column)) if serial else None
        return Table(list(columns), rows, last_id)

    def _inspected(self, columns: list[str], batches: Iterator[Batch]) -> Iterator[Batch]:
        """Check the small files as they pass, and note where the large ones are."""
        places = [*map(columns.index, ("project_id", "digest", "location", "content"))]
        for batch in batches:
            for row in batch:
                project, digest, location, content = (row[at] for at in places)
                if location:
                    self._large.append(_Large(project, digest, location))
                elif content is not None and digest_of(content) != digest:
                    self._losses.append(Loss(self._projects[project], digest, "damaged"))
            yield batch

    def _add_file(self, blob: _Large) -> bool:
        try:
            if self._failures >= OUTAGE:
                raise OSError("the storage does not answer")
            with default_storage.open(blob.location) as file:
                content = file.read()
        except FileNotFoundError:
            cause = "missing"
        except OSError as error:
            self._failures += 1
            cause = f"unreadable ({error.strerror or error})"
        else:
            self._failures = 0
            if digest_of(content) == blob.digest:
                self._writer.add_file(blob.location, content)
                return True
            cause = "damaged"
        self._losses.append(Loss(self._projects[blob.project], blob.digest, cause))
        return False


def _unreadable_secrets(model: type[Model]) -> int:
    """All of them, if this host was given the database but not its key."""
    stored = (
        value if isinstance(value, str) else bytes(value).decode()
        for column in columns_of(model)
        if column.startswith("encrypted") and "old" not in column
        for value in model._base_manager.values_list(column, flat=True)
    )
    return sum(1 for value in stored if value and decrypt(value) is None)


def _holds_a_backup(path: Path) -> bool:
    """Of this installation. Refuses anything else that has content."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    try:
        with opened(path) as earlier:
            is_ours = earlier.manifest.key_digest == key_digest(settings.SECRET_KEY)
    except Refusal as refusal:
        if refusal.code == "damaged_backup":
            return True
        raise Refusal(
            f"{path} exists and is not a backup that this version can read, so it is left alone. "
            "Name a new file."
        ) from None
    if not is_ours:
        raise Refusal(
            f"{path} was made under another secret key than that of {settings.STATE_DIR}, so it "
            "is left alone. Give the server's --state-dir and environment, or name a new file.",
            code="another_installation",
        )
    return True


@contextmanager
def _draft_beside(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it."""
    with NamedTemporaryFile(dir=path.parent, prefix=".", suffix=".partial", delete=False) as draft:
        try:
            yield draft
        finally:
            Path(draft.name).unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
