"""Making Snapshots, from an archive or from folders that were uploaded before."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from runs.errors import NotFound
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.snapshots.blobs import join_blobs, lacking, store_blobs
from runs.snapshots.folders import links_below, store_folders, totals_of
from runs.snapshots.models import SizeLimits, Snapshot
from runs.snapshots.reservations import reserve
from runs.snapshots.store import Store
from runs.trees import rules
from runs.trees.archives import read_archive
from runs.trees.limits import PIECE_BYTES
from runs.trees.packs import Shipment, by_size

USE_NOTED_EVERY = timedelta(hours=1)


def store_for_upload(actor: Actor, project: Project) -> Store:
    actor.require(project, Role.MEMBER, "upload to it")
    return Store(project.pk)


def ensure_snapshot(actor: Actor, project: Project, digest: str) -> Snapshot:
    """The Snapshot whose root is a stored folder. Its first use checks it as a whole."""
    snapshot = Snapshot.objects.filter(project=project, digest=digest).first()
    if snapshot and _still_there(snapshot):
        return snapshot
    store = Store(project.pk)
    totals = totals_of(store, [digest]).get(digest)
    if totals is None:
        raise _unknown(digest)
    actor.require(project, Role.MEMBER, "upload to it")
    totals.check(SizeLimits.current())
    if totals.links:
        rules.check_links(store, digest, links_below(store, digest))
    defaults = {"files": totals.files, "size": totals.size, "created_by": actor.user}
    with transaction.atomic():
        reserve(store, folders=[digest])
        if not totals_of(store, [digest]):
            raise _unknown(digest)
        return Snapshot.objects.get_or_create(project=project, digest=digest, defaults=defaults)[0]


def upload_archive(actor: Actor, project: Project, body: bytes) -> Snapshot:
    """The whole archive is checked before any of it is stored."""
    store, limits = store_for_upload(actor, project), SizeLimits.current()
    archive = read_archive(body, limits)
    files = {
        entry.ref for tree in archive.trees.values() for entry in tree.values() if entry.is_file
    }
    reserve(store, blobs=files)
    wanted = archive.contents(lacking(store, files))
    shipment = Shipment(pieces for _, pieces in wanted)
    for blobs in by_size(shipment.blobs(), PIECE_BYTES):
        store_blobs(store, blobs)
    for digests in shipment.joins:
        join_blobs(store, digests, limits)
    store_folders(store, archive.trees)
    return ensure_snapshot(actor, project, archive.root)


def _still_there(snapshot: Snapshot) -> bool:
    """Note its use, which keeps it from a prune for a whole period. That is seldom a write."""
    now = timezone.now()
    if (snapshot.used_at or snapshot.created_at) > now - USE_NOTED_EVERY:
        return True
    return bool(Snapshot.objects.filter(pk=snapshot.pk).update(used_at=now))


def _unknown(digest: str) -> NotFound:
    return NotFound(f"The Snapshot {digest} has not been uploaded.", code="unknown_snapshot")
