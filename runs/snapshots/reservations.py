"""Keeping content from a prune, between finding it in the store and storing what refers to it.

A prune reads the newest Reservations in each transaction that deletes, and none can be made
meanwhile. So either it sees one and spares the content, or its maker sees that the content is gone.
"""

from collections.abc import Iterable
from datetime import timedelta

from django.utils import timezone

from runs.database import insert_many
from runs.snapshots.models import Reservation
from runs.snapshots.store import Store

RESERVED = timedelta(days=1)
_DIGEST_BYTES = 32


def reserve(
    store: Store,
    *,
    folders: Iterable[str] = (),
    blobs: Iterable[str] = (),
    covers: Iterable[str] = (),
) -> None:
    """Keep these, and all below them, for a day. Call it before asking whether they are stored."""
    packed = {"folders": _pack(folders), "blobs": _pack(blobs), "covers": _pack(covers)}
    if any(packed.values()):
        whose = {"project_id": store.project_id, "created_at": timezone.now()}
        insert_many(Reservation, [whose | packed])


def unpack(packed: bytes | memoryview) -> list[str]:
    return bytes(packed).hex(" ", _DIGEST_BYTES).split()


def _pack(digests: Iterable[str]) -> bytes:
    return bytes.fromhex("".join(digests))
