"""What counts as read."""

import os
import signal
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from runs.workspaces.jobs import Control
from runs.workspaces.reads import Extent, Reads
from tests.runs.workspaces.support import Executable, Link, Worker, launcher_of, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")

FILES = {
    "a": "a",
    "run": Executable("#!/bin/true"),
    "docs/b": "b",
    "docs/deep/c": "c",
    "data/d": "d",
    "data/next": Link("../lib/e"),
    "lib/e": "e",
    "shortcut": Link("data"),
    "chain": Link("shortcut/next"),
    "later": Link("built"),
}


@pytest.fixture(scope="module")
def tracing(tmp_path_factory):
    worker = Worker(tmp_path_factory.mktemp("workspaces"))
    with closing(worker.pool):
        yield worker


@pytest.mark.parametrize(
    ("script", "files", "folders"),
    [
        ("true", [], []),
        ("cat a docs/deep/c", ["a", "docs/deep/c"], []),
        ("./run", ["run"], []),
        ("echo * docs/deep/*", [], ["", "docs/deep"]),
        ("grep -r b docs", ["docs/b", "docs/deep/c"], ["docs", "docs/deep"]),
        ('echo > new; cat new; ls "$HOME"; test -e a; test ! -e absent', [], []),
        ("cat shortcut/d", ["data/d", "shortcut"], []),
        ("ls shortcut/", ["shortcut"], ["data"]),
        ("cat chain", ["chain", "shortcut", "data/next", "lib/e"], []),
        ("echo > built; cat later", ["later"], []),
        ('ln a "$TMPDIR/alias"; cat "$TMPDIR/alias"', ["a"], []),
        ("mv docs/deep moved; cat moved/c; mv moved docs/deep", ["docs/deep/c"], []),
    ],
)
def test_opened_files_listed_folders_and_links_on_the_way_count(tracing, script, files, folders):
    ending = tracing.run(f"set -e; {script}", FILES)
    assert (ending.exit_code, ending.reads) == (0, Reads(frozenset(files), frozenset(folders)))


def test_a_link_is_followed_as_the_new_snapshot_has_it(tracing):
    tracing.run("cat to", {"a": "", "b": "", "to": Link("a")})
    assert tracing.run("cat to", {"a": "", "b": "", "to": Link("b")}).reads.files == {"to", "b"}


def test_a_long_command_is_traced_exactly_unless_events_are_lost(worker, threads):
    events = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if events > 20_000:
        pytest.skip("the queue is too long to fill quickly")
    files = {"a": "", "b": "", "c": ""}
    script = "echo $$; until test -e go; do test -e sync && echo seen; sleep 0.01; done; cat c"

    covered = [("", worker.store.add(files))]

    def trace(*, drained):
        control = Control()
        running = threads.submit(worker.run, script, files, control=control, covered=covered)
        wait_until(control.log)
        shell = int(control.log())
        tree, launcher = Path(f"/proc/{shell}/cwd").resolve(), launcher_of(shell)
        if not drained:
            os.kill(launcher, signal.SIGSTOP)
        for number in range(events + 1000):
            os.close(os.open(f"{tree}/{'ab'[number % 2]}", os.O_RDONLY))
            if drained and number == events // 2:
                (tree / "sync").touch()
                wait_until(lambda: "seen" in control.log())
        (tree / "c").write_text("" if drained else "unheard")
        os.kill(launcher, signal.SIGCONT)
        (tree / "go").touch()
        return running.result()

    assert trace(drained=True).reads == Reads(frozenset("abc"))
    flooded = trace(drained=False)
    assert (flooded.reads.extent, flooded.error_code) == (Extent.WHOLE, "INPUT_CHANGED")
    assert worker.run("cat a", files).reads == Reads(frozenset("a"))


def test_with_watches_for_folders_alone_a_read_through_a_hard_link_is_still_seen(tmp_path):
    worker = Worker(tmp_path, max_watches=12)
    with closing(worker.pool):
        aliased = worker.run("ln a $TMPDIR/alias; cat $TMPDIR/alias; rm $TMPDIR/alias", FILES)
        assert aliased.reads == Reads(frozenset("a"))
        assert worker.run("cat a", FILES).reads == Reads(frozenset("a"))


def test_without_watches_the_whole_snapshot_counts(tmp_path):
    worker = Worker(tmp_path, max_watches=0)
    with closing(worker.pool):
        assert worker.run("cat a", FILES).reads.extent is Extent.WHOLE


@pytest.mark.parametrize(("slots", "watches"), [(1, 15), (1_000_000_000, 5)])
def test_a_workspace_leaves_the_other_slots_their_share_of_watches(tmp_path, slots, watches):
    worker, files = Worker(tmp_path, slots=slots), dict.fromkeys("abcdefghij", "text")
    with closing(worker.pool):
        assert worker.run("cat a", files).reads == Reads(frozenset("a"))
        launcher = psutil.Process(int(worker.run("echo $PPID", files).log)).ppid()
        descriptors = Path(f"/proc/{launcher}/fdinfo").iterdir()
        assert sum(each.read_text().count("inotify wd:") for each in descriptors) == watches
