"""Scanning a folder that is no git checkout."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import pytest

from runs.errors import LimitExceeded, Refusal
from runs.trees.checkout import scan
from runs.trees.limits import PIECE_BYTES, Limits
from runs.trees.rules import parse
from runs.trees.tree import digest_of
from tests.runs.trees.support import Disk, Link, Memory, Script, temporary_disk

pytestmark = pytest.mark.usefixtures("trusting_cache")

NOBODY = 65534


@contextmanager
def without_privileges() -> Iterator[None]:
    """Root can read anything."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_a_snapshot_holds_bytes_executable_bits_and_links(disk: Disk) -> None:
    files = {
        ".hidden/a b": b"kept\r\n",
        "résumé/文書\n.md": b"",
        "node_modules/run": Script(b"#!/bin/sh\n"),
        "alias": Link("résumé"),
        "dangling": Link("not/built"),
    }
    disk.write(files)

    assert disk.files() == files
    assert disk.scan().root == Memory(files).root


def test_empty_folders_fifos_and_git_folders_are_left_out(disk: Disk) -> None:
    disk.write({".git/config": b"", "vendor/.GIT": b""})
    (disk / "empty/inside").mkdir(parents=True)
    os.mkfifo(disk / "pipe")

    checkout = disk.scan()

    assert checkout.root == Memory({}).root
    assert checkout.fresh_trees == [checkout.root]


def test_gitignore_files_apply_without_git(disk: Disk) -> None:
    kept = {".gitignore": b"*.log\r\n/build/\r\n", "a/.gitignore": b"!keep.log\n"}
    kept |= {"a/keep.log": b"", "a/build/x": b""}
    disk.write({**kept, "a/other.log": b"", "build/x": b"", "build/out": Link("/")})

    assert disk.files() == kept


def test_no_other_ignore_file_hides_anything(disk: Disk, home: Disk) -> None:
    (disk.path.parent / ".gitignore").write_text("a\n")
    home.write({".config/git/ignore": b"b\n"})
    disk.write({"a": b"", "b": b"", "c": b"", ".ignore": b"c\n"})

    assert disk.files().keys() == {"a", "b", "c", ".ignore"}


def test_fresh_trees_are_the_changed_folders_children_first(disk: Disk) -> None:
    disk.write({"a/b/page": b"1", "c/page": b"2"})
    first, second = disk.scan(), disk.scan()
    disk.write({"a/b/page": b"3"})
    third = disk.scan()

    assert (first.changed, len(first.fresh_trees)) == (True, 4)
    assert (second.changed, second.fresh_trees) == (False, [])
    assert third.changed
    names = [list(parse(third.encoded(digest))) for digest in third.fresh_trees]
    assert names == [["page"], ["b"], ["a", "c"]]
    assert third.path_of(digest_of(b"2")) == "c/page"
    with pytest.raises(KeyError):
        third.path_of(digest_of(b"1"))


@pytest.mark.parametrize(
    "sizes", [[], [PIECE_BYTES], [PIECE_BYTES, 1]], ids=["empty", "one piece", "a byte more"]
)
def test_a_file_is_read_in_whole_pieces(disk: Disk, sizes: list[int]) -> None:
    content = bytes(sum(sizes))
    disk.write({"file": content})

    assert [len(piece) for piece in disk.scan().pieces(digest_of(content))] == sizes


def test_a_file_that_changed_since_the_scan_is_not_sent(disk: Disk) -> None:
    disk.write({"edited": b"1", "deleted": b"2"})
    checkout = disk.scan()
    disk.write({"edited": b"3"})
    (disk / "deleted").unlink()

    with pytest.raises(Refusal, match="'edited' changed"):
        next(checkout.pieces(digest_of(b"1")))
    with pytest.raises(Refusal, match="'deleted' changed"):
        next(checkout.pieces(digest_of(b"2")))


def test_a_link_is_refused_once_another_change_leads_it_out(disk: Disk) -> None:
    disk.write({"a/way": Link("../b/step/../..")})
    disk.scan()
    disk.write({"b/step": Link(".")})

    for _ in range(2):
        with pytest.raises(Refusal, match=r"'a/way' to .* leaves the tree"):
            disk.scan()


def test_a_name_that_is_not_utf8_is_refused_unless_ignored(disk: Disk) -> None:
    disk.write({"docs/caf\udce9.tmp": b""})
    with pytest.raises(Refusal, match=r"'docs/caf\\udce9.tmp' has a name that is not UTF-8"):
        disk.scan()

    disk.write({".gitignore": b"*.tmp\n"})
    assert disk.files().keys() == {".gitignore"}


def test_a_root_that_is_not_utf8_is_not_taken_for_empty(disk: Disk) -> None:
    disk.write({"caf\udce9/a": b""})

    with pytest.raises(Refusal, match="not UTF-8"):
        disk.inner("caf\udce9").scan()


@pytest.mark.parametrize("path", ["private", "private/notes"])
def test_what_cannot_be_read_is_refused_by_name(path: str) -> None:
    with temporary_disk() as disk:
        disk.write({"private/notes": b""})
        for folder in (disk.path.parent, disk.path, disk / "private"):
            folder.chmod(0o755)
        disk.scan()
        (disk / path).chmod(0)

        with without_privileges(), pytest.raises(Refusal, match=f"{path}.*Permission denied"):
            disk.scan()


def test_a_missing_folder_is_refused(disk: Disk) -> None:
    with pytest.raises(Refusal, match="missing' is not a folder"):
        scan(str(disk / "missing"), str(disk.cache), Limits())


@pytest.mark.parametrize(
    ("limit", "needed"),
    [("snapshot_files", 2), ("snapshot_bytes", 7), ("file_bytes", 4), ("folder_depth", 2)],
)
def test_a_limit_admits_its_own_value_and_no_more(disk: Disk, limit: str, needed: int) -> None:
    files = {"a/b/c": b"1234", "d": b"123"}
    disk.write(files)

    assert disk.scan(Limits(**{limit: needed})).root == Memory(files).root
    with pytest.raises(LimitExceeded, match=limit):
        disk.scan(Limits(**{limit: needed - 1}))
