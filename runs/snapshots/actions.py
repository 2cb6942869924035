"""Making Snapshots, from an archive or from folders that were uploaded before."""

from runs.errors import NotFound
from runs.projects.access import Actor
from runs.projects.models import Project, Role
from runs.snapshots.blobs import join_blobs, store_blobs
from runs.snapshots.folders import links_below, store_folders, totals_of
from runs.snapshots.models import SizeLimits, Snapshot
from runs.snapshots.store import Store
from runs.trees import rules
from runs.trees.archives import read_archive
from runs.trees.limits import PIECE_BYTES
from runs.trees.packs import Shipment, by_size


def store_for_upload(actor: Actor, project: Project) -> Store:
    actor.require(project, Role.MEMBER, "upload to it")
    return Store(project.pk)


def ensure_snapshot(actor: Actor, project: Project, digest: str) -> Snapshot:
    """The Snapshot whose root is a stored folder. Its first use checks it as a whole."""
    if snapshot := Snapshot.objects.filter(project=project, digest=digest).first():
        return snapshot
    store = Store(project.pk)
    totals = totals_of(store, [digest]).get(digest)
    if totals is None:
        raise NotFound(f"The Snapshot {digest} has not been uploaded.", code="unknown_snapshot")
    actor.require(project, Role.MEMBER, "upload to it")
    totals.check(SizeLimits.current())
    if totals.links:
        rules.check_links(store, digest, links_below(store, digest))
    defaults = {"files": totals.files, "size": totals.size, "created_by": actor.user}
    return Snapshot.objects.get_or_create(project=project, digest=digest, defaults=defaults)[0]


def upload_archive(actor: Actor, project: Project, body: bytes) -> Snapshot:
    """The whole archive is checked before any of it is stored."""
    store, limits = store_for_upload(actor, project), SizeLimits.current()
    archive = read_archive(body, limits)
    files = {
        entry.ref for tree in archive.trees.values() for entry in tree.values() if entry.is_file
    }
    wanted = archive.contents(files - store.sizes(files).keys())
    shipment = Shipment(pieces for _, pieces in wanted)
    for blobs in by_size(shipment.blobs(), PIECE_BYTES):
        store_blobs(store, blobs)
    for digests in shipment.joins:
        join_blobs(store, digests, limits)
    store_folders(store, archive.trees)
    return ensure_snapshot(actor, project, archive.root)
