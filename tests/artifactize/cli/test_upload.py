from collections import defaultdict

import pytest

from artifactize.cli import upload
from artifactize.cli.client import Client
from runs.trees import statcache
from runs.trees.limits import PIECE_BYTES, Limits
from runs.trees.packs import unpack
from tests.support.declarations import artf

FILES = {"index.artf": artf("book", basis=True), "one/page.md": "One", "two/page.md": "Two"}


@pytest.fixture
def posts(monkeypatch):
    """The bodies that were posted, by the last word of their route."""
    seen, post = defaultdict(list), Client.post

    def spy(client, path, body):
        seen[path.rpartition("/")[2]].append(body)
        return post(client, path, body)

    monkeypatch.setattr(Client, "post", spy)
    return seen


def stored(checkout, done, path):
    with checkout.server.api() as api:
        route = f"projects/{checkout.project}/snapshots/{done.json['snapshot']}/files/{path}"
        return api.get(route).raise_for_status().content


def test_an_unchanged_checkout_costs_one_call(cli, checkout, posts):
    checkout.write(FILES)
    cli("verify", "--all")
    posts.clear()
    assert cli("verify", "--all").code == 0
    assert {name: len(bodies) for name, bodies in posts.items()} == {"runs": 1}


def test_an_edit_sends_one_file_and_the_folders_above_it(cli, checkout, posts):
    checkout.write(FILES)
    cli("status")
    posts.clear()
    checkout.write({"two/page.md": "Edited"})
    cli("status")
    assert [list(unpack(body)) for body in posts["blobs"]] == [[b"Edited"]]
    assert [len(list(unpack(body))) for body in posts["trees"]] == [2]


def test_a_fresh_checkout_of_known_content_sends_none_of_it(cli, checkout, posts, monkeypatch):
    checkout.write(FILES)
    cli("status")
    posts.clear()
    monkeypatch.setattr(statcache, "load", lambda _: statcache.Cache("", {}, {}))
    assert cli("status").code == 0
    assert list(posts) == ["status"]


@pytest.mark.parametrize("edit", [{}, {"two/page.md": "Edited"}])
def test_a_checkout_that_was_scanned_but_never_sent_is_uploaded_whole(cli, checkout, edit):
    checkout.write(FILES)
    cli("config", "check")
    checkout.write(edit)
    assert stored(checkout, cli("status", "--json"), "one/page.md") == b"One"


def test_empty_large_and_oddly_named_files_arrive_intact(cli, checkout):
    files = {"empty": b"", "large": b"x" * PIECE_BYTES + b"tail", "é 한글.md": b"text"}
    checkout.write(FILES | files)
    done = cli("status", "--json")
    assert {path: stored(checkout, done, path) for path in files} == files


@pytest.mark.parametrize("tree_bytes", [1, upload.TREE_PACK_BYTES])
def test_folders_and_files_may_take_many_packs(cli, checkout, monkeypatch, posts, tree_bytes):
    monkeypatch.setattr(upload, "TREE_PACK_BYTES", tree_bytes)
    monkeypatch.setattr(upload, "BLOB_PACK_BYTES", 1)
    checkout.write(FILES)
    assert stored(checkout, cli("status", "--json"), "two/page.md") == b"Two"
    assert len(posts["blobs"]) == len(FILES)


def edit_after_scans(monkeypatch, checkout, times):
    scan, edits = upload.scan_root, [f"Edit {number}" for number in range(times)]

    def scan_then_edit(*arguments):
        scanned = scan(*arguments)
        checkout.write({"one/page.md": edits.pop()} if edits else {})
        return scanned

    monkeypatch.setattr(upload, "scan_root", scan_then_edit)


def test_a_file_that_changes_during_the_upload_is_scanned_again(cli, checkout, monkeypatch):
    checkout.write(FILES)
    edit_after_scans(monkeypatch, checkout, times=2)
    assert stored(checkout, cli("status", "--json"), "one/page.md") == b"Edit 0"


def test_a_file_that_never_rests_is_named(cli, checkout, monkeypatch):
    checkout.write(FILES)
    edit_after_scans(monkeypatch, checkout, times=99)
    done = cli("verify", "--all")
    assert (done.code, "one/page.md" in done.err) == (2, True)


def test_the_servers_limit_counts_where_it_is_above_the_default(cli, checkout, monkeypatch):
    monkeypatch.setattr(upload, "DEFAULT_LIMITS", Limits(snapshot_files=1))
    checkout.write(FILES)
    assert cli("verify", "--all").code == 0


def test_a_file_past_the_servers_limit_is_refused_by_name(cli, checkout):
    checkout.write(FILES)
    with (checkout.folder / "huge.bin").open("wb") as sparse:
        sparse.truncate(Limits().file_bytes + 1)
    done = cli("verify", "--all")
    assert (done.code, "huge.bin" in done.err, "file_bytes" in done.err) == (2, True, True)
