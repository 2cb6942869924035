"""Sending only what is missing. Nothing that a client says about content is believed."""

import pytest

from runs.snapshots.models import Blob, Folder, SizeLimits, Snapshot
from runs.trees.packs import pack
from runs.trees.tree import FILE, FOLDER, LINK, Entry, digest_of, encode
from tests.runs.trees.support import Link, Memory
from tests.support.api import answered, refused
from tests.support.declarations import artf

DECLARATION = artf("guide", basis=True).encode()
PAGE = b"Welcome."
FILES = {"index.artf": DECLARATION, "docs/page.md": PAGE}
NOTHING_MISSING = {"missing_trees": [], "missing_blobs": []}


def offer(api, *trees):
    return api.post("./trees", pack(map(encode, trees)))


def send(api, files):
    """Blobs first, then folders. Returns the answer to the folders."""
    contents = [content for content in files.values() if isinstance(content, bytes)]
    assert api.post("./blobs", pack(contents)).status_code == 204
    return offer(api, *Memory(files).by_digest.values())


def start(api, files):
    return api.post("./runs", {"snapshot": Memory(files).root})


def test_the_server_asks_for_what_it_lacks_and_then_has_the_archives_snapshot(api):
    asked = answered(offer(api, *Memory(FILES).by_digest.values()))
    assert set(asked["missing_blobs"]) == {digest_of(DECLARATION), digest_of(PAGE)}
    assert answered(send(api, FILES)) == NOTHING_MISSING
    assert answered(start(api, FILES))["snapshot"] == api.upload(FILES)


def test_after_an_edit_it_asks_for_that_file_alone(api):
    api.upload(FILES)
    edited = Memory(FILES | {"docs/new.md": b"New."})
    asked = answered(offer(api, *edited.by_digest.values()))
    assert asked == {"missing_trees": [], "missing_blobs": [digest_of(b"New.")]}


def test_a_folder_is_not_stored_while_a_blob_below_it_is_missing(api):
    api.post("./blobs", pack([DECLARATION, b"Other bytes than those named."]))
    answered(offer(api, *Memory(FILES).by_digest.values()))
    assert not Folder.objects.exists()
    refused(start(api, FILES), 404, "unknown_snapshot")


def test_a_folder_is_not_stored_while_a_subfolder_is_missing(api):
    api.post("./blobs", pack([DECLARATION, PAGE]))
    docs, root = Memory(FILES).by_digest.values()
    assert answered(offer(api, root))["missing_trees"] == [digest_of(encode(docs))]
    refused(start(api, FILES), 404, "unknown_snapshot")


def test_a_parent_ahead_of_its_child_is_refused(api):
    assert "docs" in refused(offer(api, *reversed(Memory(FILES).by_digest.values())), 422)


def test_a_blob_cannot_stand_in_for_a_folder(api):
    disguised = encode({"link": Entry(LINK, "/outside")})
    api.post("./blobs", pack([disguised]))
    assert answered(offer(api, {"docs": Entry(FOLDER, digest_of(disguised))}))["missing_trees"]
    refused(api.post("./runs", {"snapshot": digest_of(disguised)}), 404)


@pytest.mark.parametrize("size", [0, len(PAGE) + 1])
def test_a_lie_about_a_size_is_refused(api, size):
    api.post("./blobs", pack([PAGE]))
    assert "8 bytes" in refused(offer(api, {"page.md": Entry(FILE, digest_of(PAGE), size)}), 422)
    assert not Folder.objects.exists()


@pytest.mark.parametrize(
    "encoded",
    [
        b"\xff\0",
        b"name\0l\0target\0",
        encode({"..": Entry(LINK, "x")}),
        encode({"a/b": Entry(LINK, "x")}),
        encode({".git": Entry(LINK, "x")}),
        encode({"a": Entry("p", digest_of(PAGE))}),
        encode({"a": Entry(FILE, "not a digest")}),
        encode({"a": Entry(FILE, digest_of(PAGE), -1)}),
        encode({"a": Entry(FILE, digest_of(PAGE), 2**64)}),
        encode({"a": Entry(FOLDER, digest_of(b""))}),
        encode({"a": Entry(LINK, "x")}) * 2,
    ],
)
def test_one_malformed_folder_stores_none_of_its_pack(api, encoded):
    refused(api.post("./trees", pack([encode({"fine": Entry(LINK, "x")}), encoded])), 422)
    assert not Folder.objects.exists()


@pytest.mark.parametrize("route", ["./trees", "./blobs"])
@pytest.mark.parametrize("rest", [b"\0", b"\0\0\0\5four", b"\xff\xff\xff\xff"])
def test_a_pack_that_is_cut_short_stores_nothing(api, route, rest):
    refused(api.post(route, pack([b""]) + rest), 422, "invalid_pack")
    assert (Blob.objects.count(), Folder.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    "links",
    [
        {"docs/out": Link("../../x")},
        {"docs/out": Link("/x")},
        {"docs/up": Link(".."), "out": Link("docs/up/..")},
    ],
)
def test_a_link_that_leaves_the_tree_makes_no_snapshot(api, links):
    answered(send(api, FILES | links))
    assert "out" in refused(start(api, FILES | links), 422)
    assert not Snapshot.objects.exists()


def test_a_subfolder_of_a_good_snapshot_is_checked_again_as_a_root(api):
    inner = {"index.artf": DECLARATION, "up": Link("../page.md")}
    answered(send(api, {"page.md": PAGE} | {f"docs/{name}": inner[name] for name in inner}))
    assert "leaves the tree" in refused(start(api, inner), 422)


@pytest.mark.parametrize(
    "limit", ["snapshot_files", "snapshot_bytes", "file_bytes", "folder_depth"]
)
def test_folders_past_a_limit_are_refused_before_their_blobs_are_asked_for(api, limit):
    SizeLimits.objects.create(**{limit: 0})
    assert limit in refused(offer(api, *Memory(FILES).by_digest.values()), 413)


def test_a_few_folders_cannot_multiply_into_a_huge_snapshot(api):
    tree = {"link": Entry(LINK, "x")}
    for _ in range(3):
        assert answered(offer(api, tree)) == NOTHING_MISSING
        tree = {str(copy): Entry(FOLDER, digest_of(encode(tree))) for copy in range(100)}
    assert "snapshot_files" in refused(offer(api, tree), 413)
