"""Files in pieces and in storage, and downloads."""

from urllib.parse import quote

import pytest

from runs.models import Receipt
from runs.snapshots.blobs import INLINE_BYTES
from runs.snapshots.models import Blob, Folder, SizeLimits
from runs.trees.limits import PIECE_BYTES
from runs.trees.packs import pack
from runs.trees.tree import digest_of
from tests.runs.trees.support import Link, tar_of
from tests.support.api import answered, refused
from tests.support.declarations import artf, command

# Its period does not divide a piece, so bytes from the wrong place never look right.
LARGE = (bytes(range(251)) * (PIECE_BYTES // 250))[: PIECE_BYTES + 1000]
FULL, REST = LARGE[:PIECE_BYTES], LARGE[PIECE_BYTES:]


def join(api, *pieces):
    return api.post("./blobs/join", {"pieces": [digest_of(piece) for piece in pieces]})


def address_of(api, content, name="data.bin"):
    return f"./snapshots/{api.upload({name: content})}/files/{quote(name)}"


def test_joined_pieces_are_the_same_blob_as_in_an_archive(api):
    api.post("./blobs", pack([FULL, REST]))
    assert answered(join(api, FULL, REST)) == {"blob": digest_of(LARGE)}
    assert api.get(address_of(api, LARGE)).content == LARGE
    assert Blob.objects.count() == 3


def test_only_whole_pieces_and_one_last_piece_are_joined(api):
    api.post("./blobs", pack([FULL, REST, b""]))
    answered(join(api, FULL, REST))
    for pieces in [[], [FULL], [REST, FULL], [FULL, b"Absent."], [FULL, LARGE], [FULL, FULL, b""]]:
        refused(join(api, *pieces), 422)
    assert Blob.objects.count() == 4


def test_a_joined_file_past_the_limit_is_refused(api):
    SizeLimits.objects.create(file_bytes=len(LARGE) - 1)
    api.post("./blobs", pack([FULL, REST]))
    assert "file_bytes" in refused(join(api, FULL, REST), 413)


def test_a_blob_larger_than_a_piece_stores_none_of_its_pack(api, storage):
    assert "pieces" in refused(api.post("./blobs", pack([FULL, LARGE])), 422)
    assert not Blob.objects.exists()
    assert not storage.exists()


def test_any_range_of_a_large_file_is_downloaded(api):
    address, size = address_of(api, LARGE), len(LARGE)
    for asked, start, end in [
        ("0-0", 0, 1),
        (f"{PIECE_BYTES - 5}-{PIECE_BYTES + 4}", PIECE_BYTES - 5, PIECE_BYTES + 5),
        (f"{PIECE_BYTES}-", PIECE_BYTES, size),
        (f"{size - 1}-{size + 99}", size - 1, size),
    ]:
        response = api.get(address, Range=f"bytes={asked}")
        assert (response.status_code, response.content) == (206, LARGE[start:end])
        assert response["Content-Range"] == f"bytes {start}-{end - 1}/{size}"


@pytest.mark.parametrize("asked", ["8-", "5-2"])
def test_a_range_outside_the_file_is_refused(api, asked):
    refused(api.get(address_of(api, b"Welcome."), Range=f"bytes={asked}"), 416, "bad_range")


@pytest.mark.parametrize("name", ["page.html", 'docs/안내 "1" 100%?.html', "odd\t\r"])
def test_a_download_is_an_attachment_that_no_browser_runs(api, name):
    response = api.get(address_of(api, b"<script></script>", name))
    assert response.content == b"<script></script>"
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"].startswith("attachment;")
    assert "sandbox" in response["Content-Security-Policy"]


def test_only_files_are_downloaded(api):
    files = {"docs/page.md": b"", "link": Link("docs/page.md")}
    digest = answered(api.post("./snapshots", tar_of(files)))["snapshot"]
    assert api.get(f"./snapshots/{digest}/files/docs/page.md").content == b""
    for path in ("docs", "link", "absent", "docs/../docs/page.md", "docs/page.md/x"):
        refused(api.get(f"./snapshots/{digest}/files/{path}"), 404)


@pytest.mark.parametrize(
    "damage", [lambda file: file.write_bytes(b"Other."), lambda file: file.unlink()]
)
def test_damaged_storage_gives_neither_bytes_nor_a_verdict(api, engine, storage, damage):
    files = {"index.artf": artf("data", {"a": command("true")}), "big": bytes(INLINE_BYTES + 1)}
    digest = api.upload(files)
    damage(storage / Blob.objects.exclude(location="").get().location)

    refused(api.get(f"./snapshots/{digest}/files/big"), 503, "damaged_content")
    run = answered(api.post("./runs", {"snapshot": digest}))
    engine.settle()
    assert api.gate(run)["status"] == "ERROR"
    assert not Receipt.objects.exists()


@pytest.mark.parametrize("is_lost", [True, False])
@pytest.mark.parametrize("path", ["index.artf", "notes", "notes/page.md"])
def test_a_damaged_or_lost_row_gives_an_error_and_no_verdict(api, engine, path, is_lost):
    # Each has words of its own, so that no plan is remembered from another.
    text = f"Bad, in {path}, {is_lost}."
    finds_nothing_bad = command("sh", "-c", "! grep -r Bad notes")
    files = {
        "index.artf": artf("data", {"a": finds_nothing_bad}) + f"# {text}",
        "notes/page.md": text,
    }
    digest = api.upload(files)
    if path in files:
        row, wrong = Blob.objects.filter(digest=digest_of(files[path].encode())), "content"
    else:
        row, wrong = Folder.objects.exclude(digest=digest), "encoded"
    row.delete() if is_lost else row.update(**{wrong: b"#" * len(files.get(path, ""))})

    answer = api.post("./runs", {"snapshot": digest})
    engine.settle()
    if answer.status_code == 200:
        [request] = answered(api.get(f"runs/{answer.json()['run']}"))["requests"]
        assert request["status"] == "ERROR"
    told = request["reason"] if answer.status_code == 200 else refused(answer, 503)
    assert "is missing or damaged" in told
    assert not Receipt.objects.exists()
