"""Removing files from storage. No name is ever used twice, so one without a row is unneeded."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.core.files.storage import default_storage

from runs.database import batches
from runs.projects.models import Project
from runs.retention.pruning import Pruning
from runs.snapshots.keeping import may_remove_content
from runs.snapshots.models import Blob
from runs.snapshots.reservations import RESERVED

_SHARD = re.compile(r"[0-9a-f]{2}")
_STORED = re.compile(r"[0-9a-f]{64}(?:[-_]\w+)*")
_FILES_AT_ONCE = 20


def remove_files(pruning: Pruning, names: Iterable[str]) -> int:
    """Those that a backup may still need are left, and a later prune finds them as orphans."""
    removed = 0
    for some in batches(names, _FILES_AT_ONCE):
        with may_remove_content() as allowed:
            if not allowed:
                pruning.waits_for_backup = True
                break
            for name in some:
                default_storage.delete(name)
            removed += len(some)
    return removed


def drop_orphans(pruning: Pruning, project: Project) -> None:
    """Left by an upload or a prune that was cut short. Anything else in storage stays."""
    for name, size in _orphans(pruning, project):
        if pruning.dry_run or remove_files(pruning, [name]):
            pruning.dropped["orphans"] += 1
            pruning.content_bytes += size


def _orphans(pruning: Pruning, project: Project) -> Iterator[tuple[str, int]]:
    for shard in filter(_SHARD.fullmatch, _listing(str(project.pk))[0]):
        folder = f"{project.pk}/{shard}"
        for some in batches(filter(_STORED.fullmatch, _listing(folder)[1])):
            rows = Blob.objects.filter(project=project, digest__among=[each[:64] for each in some])
            named = set(rows.values_list("location", flat=True))
            for name in {f"{folder}/{each}" for each in some} - named:
                if (size := _size_if_old(pruning, name)) is not None:
                    yield name, size


def _size_if_old(pruning: Pruning, name: str) -> int | None:
    """A file is written before its row, which a new one may still get."""
    with suppress(FileNotFoundError):  # Another prune was first.
        size = default_storage.size(name)
        if default_storage.get_modified_time(name) < pruning.at - RESERVED:
            return size
    return None


def _listing(folder: str) -> tuple[list[str], list[str]]:
    try:
        return default_storage.listdir(folder)
    except FileNotFoundError:
        return [], []
