"""A comparison is kept as a Snapshot: its spreadsheet, its manifests, and what was chosen."""

from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple
from zipfile import ZipFile

import msgspec
from msgspec.structs import replace

from runs.errors import LimitExceeded, NotFound
from runs.iterations.actions import start_iteration
from runs.iterations.cases.datasets import ROLES
from runs.iterations.cases.sheets import Sheet, read_sheet
from runs.iterations.comparisons.comparison import TRIAL_ROWS, Comparison, manifest_of
from runs.iterations.manifests.files import Place, SnapshotFiles
from runs.iterations.manifests.manifest_file import MAX_BYTES
from runs.iterations.manifests.writing import write_manifest
from runs.iterations.models import Iteration
from runs.projects.access import Actor
from runs.projects.models import Project
from runs.snapshots.actions import upload_archive
from runs.snapshots.models import Snapshot
from runs.snapshots.store import Store

MANIFEST, TRIAL, CHOICES = "iteration.toml", "trial.toml", "comparison.json"


class Table(NamedTuple):
    """An uploaded file, and the sheet that was read from it."""

    file: str
    content: bytes
    sheet: Sheet

    @classmethod
    def read(cls, file: str, content: bytes, sheet: str | None, header_row: int | None) -> "Table":
        file = f"{file}.csv" if file.lower() in (MANIFEST, TRIAL, CHOICES) else file
        return cls(file, content, read_sheet(file, content, sheet, header_row, ROLES))


def save_comparison(actor: Actor, project: Project, comparison: Comparison, table: Table) -> str:
    """The digest of its Snapshot, which is the same for the same choices."""
    comparison = replace(comparison, rows=len(table.sheet.rows), sheet=table.sheet.name)
    files = _files(comparison, table) | {
        TRIAL: write_manifest(manifest_of(comparison, table.sheet, TRIAL_ROWS)).encode(),
        CHOICES: msgspec.json.encode(comparison),
    }
    if max(len(files[TRIAL]), len(files[CHOICES])) > MAX_BYTES:
        raise LimitExceeded(
            "Written out once for each model, the prompts are past the limit manifest_bytes, 1 MiB."
        )
    return upload_archive(actor, project, _zipped(files)).digest


def start_comparison(actor: Actor, project: Project, digest: str, *, trial: bool) -> Iteration:
    """One that is running already is not paid for twice."""
    comparison = _saved(project, digest)
    rows = min(comparison.rows, TRIAL_ROWS) if trial else comparison.rows
    cells = rows * max(len(comparison.prompts), 1) * len(comparison.models)
    running = project.iterations.running().light().filter(snapshot__digest=digest, total=cells)
    manifest = TRIAL if rows < comparison.rows else MANIFEST
    return running.first() or start_iteration(actor, project, digest, Place(manifest))


def comparison_in(snapshot: Snapshot | None) -> Comparison | None:
    if snapshot is None:
        return None
    files = SnapshotFiles(Store(snapshot.project_id), snapshot.digest)
    # A repository may have a file of that name for reasons of its own.
    with suppress(msgspec.DecodeError, UnicodeError):
        if 0 < (files.size(CHOICES) or 0) <= MAX_BYTES:
            comparison = msgspec.json.decode(files.read(CHOICES), type=Comparison)
            return comparison if files.size(comparison.file) else None
    return None


def open_comparison(project: Project, digest: str) -> tuple[Comparison, bytes]:
    """With the content of its spreadsheet."""
    comparison = _saved(project, digest)
    return comparison, SnapshotFiles(Store(project.pk), digest).read(comparison.file)


def archive_of(comparison: Comparison, table: Table) -> bytes:
    """What `artifactize iterate` needs to play it."""
    return _zipped(_files(comparison, table))


def _saved(project: Project, digest: str) -> Comparison:
    if comparison := comparison_in(Snapshot.objects.filter(project=project, digest=digest).first()):
        return comparison
    raise NotFound(f"{project} has no such comparison. Upload the spreadsheet again.")


def _files(comparison: Comparison, table: Table) -> dict[str, bytes]:
    manifest = write_manifest(manifest_of(comparison, table.sheet))
    return {table.file: table.content, MANIFEST: manifest.encode()}


def _zipped(files: Mapping[str, bytes]) -> bytes:
    body = BytesIO()
    with ZipFile(body, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return body.getvalue()
