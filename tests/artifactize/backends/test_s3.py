from runs.snapshots.blobs import INLINE_BYTES
from runs.snapshots.models import Blob
from runs.trees.limits import PIECE_BYTES
from runs.trees.packs import pack
from tests.support.api import Api, refused


def test_a_range_fetches_only_its_piece_and_a_new_upload_heals_it(team, bucket):
    api, content = Api(team.member, team.project), bytes(PIECE_BYTES) + b"b" * (INLINE_BYTES + 1)
    address = f"./snapshots/{api.upload({'video': content})}/files/video"
    last = Blob.objects.get(size=INLINE_BYTES + 1).location
    bucket.requests.clear()

    assert api.get(address, Range=f"bytes={PIECE_BYTES}-{PIECE_BYTES + 1}").content == b"bb"
    assert bucket.requests == [("GET", last)]

    bucket.objects[last] = b"Other."
    refused(api.get(address, Range=f"bytes={PIECE_BYTES}-"), 503, "damaged_content")
    api.upload({"video": content})
    assert api.get(address, Range=f"bytes={PIECE_BYTES - 1}-{PIECE_BYTES}").content == b"\0b"
    assert [method for method, _ in bucket.requests].count("PUT") == 1


def test_a_bucket_that_refuses_stores_no_row_and_takes_the_file_later(team, bucket):
    api, body = Api(team.member, team.project), pack([b"Small.", bytes(INLINE_BYTES + 1)])
    bucket.refusal = 403, "AccessDenied"
    assert "AccessDenied" in refused(api.post("./blobs", body), 503, "storage_failed")
    assert not Blob.objects.exists()

    bucket.refusal = None
    assert api.post("./blobs", body).status_code < 300
    assert (Blob.objects.count(), len(bucket.objects)) == (2, 1)
