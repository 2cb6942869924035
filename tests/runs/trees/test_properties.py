import gzip
import os
import shutil
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runs.errors import Refusal
from runs.trees.archives import read_archive
from runs.trees.limits import Limits
from runs.trees.tree import digest_of
from tests.runs.trees.support import (
    Disk,
    Files,
    Link,
    Memory,
    Script,
    files_of,
    tar_of,
    temporary_disk,
    zip_of,
)

pytestmark = pytest.mark.usefixtures("trusting_cache")


def examples(count: int) -> settings:
    return settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


def paths(folders: list[str], names: list[str]) -> st.SearchStrategy[str]:
    steps = st.tuples(st.lists(st.sampled_from(folders), max_size=2), st.sampled_from(names))
    return steps.map(lambda path: "/".join([*path[0], path[1]]))


snapshots = st.dictionaries(
    paths(["a", "a b", "文書", ".config"], ["a.txt", "é", "-", "x\ny", "b\\c", "n" * 200]),
    st.binary(max_size=20) | st.builds(Script, st.binary(max_size=5)) | st.just(Link("é/ü")),
    max_size=8,
)


@examples(30)
@given(snapshots)
def test_a_folder_a_tar_and_a_zip_of_the_same_files_share_a_digest(files: Files) -> None:
    with temporary_disk() as disk:
        disk.write(files)
        bodies = [tar_of(files), zip_of(files), disk.run("tar", "-czf", "-", ".")]
        roots = {disk.scan().root, *(read_archive(body, Limits()).root for body in bodies)}

    assert roots == {Memory(files).root}


@examples(20)
@given(snapshots, st.integers(0, 2**31 - 1))
def test_timestamps_alone_never_change_the_root(files: Files, seconds: int) -> None:
    with temporary_disk() as disk:
        disk.write(files)
        disk.scan()
        for place in disk.path.rglob("*"):
            os.utime(place, (seconds, seconds), follow_symlinks=False)
        checkout = disk.scan()

    assert (checkout.root, checkout.changed) == (Memory(files).root, False)


places = paths(["a", "b"], ["a", "b", "x"])
ignore_rules = st.sampled_from([b"", b"x", b"a/", b"/b", b"*", b"!x", b"*\n!*/"])
edits = st.one_of(
    st.tuples(st.just("write"), places, st.sampled_from([b"1\n", b"2\n", b"\r\n"])),
    st.tuples(st.just("write"), paths(["a", "b"], [".gitignore"]), ignore_rules),
    st.tuples(st.just("write"), st.just(".gitattributes"), st.sampled_from([b"", b"* text=auto"])),
    st.tuples(st.sampled_from(["rename", "link"]), places, places),
    st.tuples(st.sampled_from(["remove", "mkdir", "chmod", "stage"]), places, st.none()),
)
Edit = tuple[str, str, bytes | str | None]


def apply(disk: Disk, edit: Edit) -> None:
    action, path, argument = edit
    place = disk / path
    with suppress(OSError):  # Some edits do not fit what is there.
        if action == "write":
            assert isinstance(argument, bytes)
            disk.write({path: argument})
        elif action == "rename":
            place.rename(disk / str(argument))
        elif action == "link":
            disk.write({path: Link(str(argument))})
        elif action == "mkdir":
            place.mkdir(parents=True)
        elif action == "chmod" and place.is_file():
            place.chmod(place.stat().st_mode ^ 0o100)
        elif action == "remove":
            (shutil.rmtree if place.is_dir() and not place.is_symlink() else os.remove)(place)
        elif action == "stage" and (disk / ".git").exists():
            disk.git("add", "--all", "--force")


def scan_through(disk: Disk, rounds: list[list[Edit]]) -> Files:
    """Checks after each round of edits that the cache makes no difference."""
    disk.write({"a/a/x": b"1\n", "a/x": b"\r\n", "b/b/a": b"1\n"})
    checkout = disk.scan()
    for number, round_of_edits in enumerate(rounds):
        for edit in round_of_edits:
            apply(disk, edit)
        checkout = disk.scan()
        assert checkout.root == Disk(disk.path, disk.cache / str(number)).scan().root
    return files_of(checkout)


rounds_of_edits = st.lists(st.lists(edits, min_size=1, max_size=3), min_size=2, max_size=5)


@examples(40)
@given(rounds_of_edits)
def test_after_any_edits_a_plain_folder_gives_what_git_would_list(rounds: list[list[Edit]]) -> None:
    with temporary_disk() as disk:
        files = scan_through(disk, rounds)
        disk.git("init")

        assert files.keys() == disk.what_git_would_commit().keys()


@examples(15)
@given(rounds_of_edits)
def test_after_any_edits_a_checkout_gives_what_git_would_commit(rounds: list[list[Edit]]) -> None:
    with temporary_disk() as disk:
        disk.git("init")

        assert scan_through(disk, rounds) == disk.what_git_would_commit()


SAMPLE: Files = {"é/page": b"text " * 30, "run": Script(b"1"), "alias": Link("run")}
SAMPLE_TAR = tar_of(SAMPLE)[:5120]


@examples(400)
@given(
    st.sampled_from([SAMPLE_TAR, gzip.compress(SAMPLE_TAR, mtime=0), zip_of(SAMPLE)]),
    st.lists(st.tuples(st.integers(0, 5120), st.integers(0, 4), st.binary(max_size=4)), max_size=3),
)
def test_a_mutated_archive_is_refused_or_read_whole(
    body: bytes, splices: list[tuple[int, int, bytes]]
) -> None:
    for position, length, replacement in splices:
        start = position % len(body)
        body = body[:start] + replacement + body[start + length :]

    try:
        archive = read_archive(body, Limits())
    except Refusal:
        return
    entries = [entry for tree in archive.trees.values() for entry in tree.values()]
    wanted = {entry.ref for entry in entries if entry.is_file}
    assert {digest_of(b"".join(pieces)) for _, pieces in archive.contents(wanted)} == wanted
    assert sum(entry.kind != "d" for entry in entries) == len(SAMPLE)
