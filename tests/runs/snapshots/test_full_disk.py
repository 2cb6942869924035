import errno
import os

from runs.snapshots.blobs import INLINE_BYTES
from runs.snapshots.models import Blob
from runs.trees.packs import pack
from tests.support.api import refused


def test_a_disk_that_fills_keeps_no_part_of_the_pack(api, storage, monkeypatch):
    def sync_if_there_is_room(descriptor):
        if os.fstat(descriptor).st_size > 2 * INLINE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", sync_if_there_is_room)
    body = pack([bytes(INLINE_BYTES + 1), bytes(3 * INLINE_BYTES)])

    refused(api.post("./blobs", body), 507, "disk_full")

    assert not Blob.objects.exists()
    assert not [path for path in storage.rglob("*") if path.is_file()]
