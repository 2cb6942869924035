"""Making Snapshots, from an archive or from folders that were uploaded before."""

from collections.abc import Iterable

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
from runs.trees.tree import digest_of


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
    large: list[list[str]] = []

    def pieces() -> Iterable[bytes]:
        for _, contents in archive.contents(files - store.sizes(files).keys()):
            digests = []
            for piece in contents:
                digests.append(digest_of(piece))
                yield piece
            if not digests:
                yield b""
            elif len(digests) > 1:
                large.append(digests)

    batch: list[bytes] = []
    held = 0
    for piece in pieces():
        batch.append(piece)
        if (held := held + len(piece)) >= PIECE_BYTES:
            store_blobs(store, batch)
            batch, held = [], 0
    store_blobs(store, batch)
    for digests in large:
        join_blobs(store, digests, limits)
    store_folders(store, archive.trees)
    return ensure_snapshot(actor, project, archive.root)
