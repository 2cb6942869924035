"""The cache saves work, and never hides a change."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from runs.trees import contents, statcache
from runs.trees.tree import digest_of
from tests.runs.trees.support import Disk, Memory

trusting_cache = pytest.mark.usefixtures("trusting_cache")


def test_edits_within_one_clock_tick_are_seen(disk: Disk, monkeypatch: pytest.MonkeyPatch) -> None:
    tick = time.time_ns()
    monkeypatch.setattr(time, "time_ns", lambda: tick + 1_900_000_000)
    monkeypatch.setattr(statcache, "stamp_of", lambda status: (status.st_mode, 1, 1, tick, tick))
    disk.write({"page": b"1"})
    disk.scan()

    disk.write({"page": b"2", "new": b"3", ".gitignore": b"x"})
    assert disk.files() == {"page": b"2", "new": b"3", ".gitignore": b"x"}

    disk.write({".gitignore": b"*"})
    assert disk.files() == {}


@trusting_cache
def test_an_edit_that_restores_size_and_mtime_is_seen(disk: Disk) -> None:
    disk.write({"page": b"1"})
    before = (disk / "page").stat()
    disk.scan()

    (disk / "page").write_bytes(b"2")
    os.utime(disk / "page", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert disk.files() == {"page": b"2"}


@trusting_cache
@pytest.mark.parametrize("place", ["disk", "repository"])
def test_new_files_are_seen_in_folders_that_gave_nothing(
    place: str, request: pytest.FixtureRequest
) -> None:
    disk: Disk = request.getfixturevalue(place)
    disk.write({".gitignore": b"*.log\n", "logs/a.log": b""})
    (disk / "empty/inside").mkdir(parents=True)
    disk.scan()

    disk.write({"empty/inside/new": b"", "logs/new": b"", "logs/b.log": b""})

    assert disk.files().keys() == {".gitignore", "empty/inside/new", "logs/new"}


@trusting_cache
@pytest.mark.parametrize("name", ["*", "?b", "[a]b", "{ab,c}", "a\\b"])
def test_an_unchanged_folder_named_like_a_pattern_hides_no_other(disk: Disk, name: str) -> None:
    disk.write({f"{name}/old": b""})
    disk.scan()

    disk.write({"ab/new": b""})

    assert disk.files().keys() == {f"{name}/old", "ab/new"}


@trusting_cache
def test_a_gitignore_that_ignores_itself_is_still_watched(disk: Disk) -> None:
    disk.write({"a/b/page": b""})
    disk.scan()

    disk.write({"a/.gitignore": b"*\n"})
    assert disk.files() == {}

    disk.write({"a/.gitignore": b".*"})
    assert disk.files() == {"a/b/page": b""}


@trusting_cache
def test_an_edit_reads_one_file_lists_nothing_and_asks_git_nothing(repository: Disk) -> None:
    repository.commit({"a/edited": b"1", "a/other": b"1", "b/other": b"1"})
    repository.scan()
    repository.write({"a/edited": b"2"})

    with (
        patch.object(contents, "_chunks", wraps=contents._chunks) as read,
        patch("os.scandir", side_effect=AssertionError),
        patch("subprocess.run", side_effect=AssertionError),
    ):
        assert repository.scan().changed

    assert [call.args[1] for call in read.call_args_list] == ["a/edited"]


@trusting_cache
def test_an_unchanged_scan_imports_nothing_slow(repository: Disk) -> None:
    repository.commit({"page": b""})
    repository.scan()
    program = (
        "import sys; from runs.trees.checkout import Limits, scan;"
        "print(scan(*sys.argv[1:], Limits()).changed, *sys.modules)"
    )
    project = statcache.__file__.removesuffix(os.path.join("runs", "trees", "statcache.py"))

    command = [sys.executable, "-S", "-c", program, repository.path, repository.cache]
    changed, *modules = subprocess.check_output(command, cwd=project, text=True).split()

    assert changed == "False"
    assert not {"dataclasses", "pathlib", "subprocess", "runs.trees.rescan"} & set(modules)


@trusting_cache
@pytest.mark.parametrize("damage", ["emptied", "cut", "altered"])
def test_a_damaged_cache_is_discarded(disk: Disk, damage: str) -> None:
    disk.write({"page": b"1"})
    root = disk.scan().root
    (file,) = disk.cache.glob("*.scan")
    whole = file.read_bytes()
    altered = whole.replace(root.encode(), digest_of(b"other").encode())
    file.write_bytes({"emptied": b"", "cut": whole[:-9], "altered": altered}[damage])

    checkout = disk.scan()

    assert (checkout.root, checkout.changed) == (root, True)


def test_a_cache_that_cannot_be_written_stops_nothing(disk: Disk) -> None:
    disk.cache.write_text("A file is in the way.")
    disk.write({"page": b"1"})

    assert disk.files() == {"page": b"1"}


def test_a_cache_within_the_checkout_stays_out_of_the_snapshot(disk: Disk) -> None:
    disk.cache = disk / "state/scans"
    disk.write({"page": b"1"})
    disk.scan()

    assert disk.files() == {"page": b"1"}


def test_concurrent_scans_agree_and_leave_one_cache(disk: Disk) -> None:
    files = {f"{n % 5}/{n}": bytes(n) for n in range(30)}
    disk.write(files)

    with ThreadPoolExecutor(4) as pool:
        roots = set(pool.map(lambda _: disk.scan().root, range(12)))

    assert roots == {Memory(files).root}
    assert len(list(disk.cache.glob("*.scan*"))) == 1
    assert not disk.scan().changed
