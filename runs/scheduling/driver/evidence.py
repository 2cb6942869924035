"""Keeping the files that a command left in its output folder."""

import os
from collections.abc import Iterator, Mapping

from runs.database import insert_many
from runs.models.evidence import Evidence
from runs.snapshots.blobs import join_blobs, store_blobs
from runs.snapshots.store import Store
from runs.trees.limits import MIB, PIECE_BYTES, Limits
from runs.trees.packs import Shipment
from runs.trees.tree import digest_of

EVIDENCE_BYTES = 64 * MIB
"""Of one attempt. A worker holds them in memory, and one response carries any of the files."""


def keep_evidence(
    project_id: int, execution: str, attempt: int, files: Mapping[str, bytes]
) -> None:
    """Call it before the attempt's end is reported, so that no verdict shows without its files."""
    store, shipment = Store(project_id), Shipment(map(_pieces, files.values()))
    store_blobs(store, shipment.blobs())
    for digests in shipment.joins:
        join_blobs(store, digests, Limits())
    whose = {"execution_id": execution, "attempt": attempt}
    rows = [
        whose | {"path": _legible(path), "digest": digest_of(content), "size": len(content)}
        for path, content in files.items()
    ]
    insert_many(Evidence, rows)


def note_left_out(log: str, count: int) -> str:
    if not count:
        return log
    limit = f"1,000 files and {EVIDENCE_BYTES // MIB} MiB"
    return f"{log}\n[Evidence is limited to {limit}. Files left out: {count:,}]\n"


def _pieces(content: bytes) -> Iterator[bytes]:
    return (content[at : at + PIECE_BYTES] for at in range(0, len(content), PIECE_BYTES))


def _legible(path: str) -> str:
    """A command can make up a name that no URL or database column could hold."""
    text = os.fsencode(path).decode(errors="backslashreplace")
    return "".join(each if each.isprintable() else f"\\u{ord(each):04x}" for each in text)
