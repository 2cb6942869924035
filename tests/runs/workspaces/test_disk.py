"""The cap on the disk that idle workspaces, caches and setups take."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from runs.trees.limits import MIB
from runs.workspaces import pool
from runs.workspaces.launcher import shelves
from tests.runs.workspaces.support import Worker, granting, wait_until
from tests.runs.workspaces.test_setups import needing, setup

FILL = "mkdir -p out; test -e out/big && echo warm || head -c 1048576 /dev/urandom > out/big"
LARGE = {"large": "x" * MIB}


@pytest.fixture
def capped(tmp_path, outside, monkeypatch):
    monkeypatch.setattr(pool, "STILL_IN_USE_SECONDS", 0)
    worker = Worker(tmp_path / "workspaces", confinement=granting(outside), max_bytes=7 * MIB // 2)
    with closing(worker.pool):
        yield worker


def test_the_least_recently_used_cache_or_setup_goes_and_is_made_anew(capped):
    def is_warm(owner):
        return "warm" in capped.run(needing(FILL, cache=("out",)), cache_owner=owner).log

    assert [is_warm(owner) for owner in "abcad"] == [False, False, False, True, False]
    assert [is_warm(owner) for owner in "cab"] == [True, True, False]
    for _ in range(2):  # Its products are kept twice, so two caches make way.
        assert capped.run(needing("ls out", setup(FILL))).log == "big\n"
    assert is_warm("b")
    assert len(list(capped.folder.glob("*/*.shelves/*"))) == 2
    assert not is_warm("a")
    assert capped.run(needing("ls out", setup(FILL))).log == "big\n"


def test_an_unused_workspace_goes_unless_it_has_a_cache(capped):
    capped.run("true")
    capped.pool.close_unused()
    [plain] = capped.folder.glob("*/*/tree")
    capped.pool.close_unused(seconds=0)
    wait_until(lambda: not plain.exists())
    capped.run(needing(FILL, cache=("out",)))
    capped.pool.close_unused(seconds=0)
    assert "warm" in capped.run(needing(FILL, cache=("out",))).log


def test_idle_workspaces_go_but_never_one_in_use(capped, outside):
    waiting = (
        f"touch {outside}/begun; until test -e {outside}/go; do sleep 0.01; done; wc -c < large"
    )
    with ThreadPoolExecutor(1) as thread:
        busy = thread.submit(capped.run, waiting, LARGE, project="busy")
        wait_until((outside / "begun").exists)
        trees = [capped.tree(LARGE, project) for project in "abc"]
        (outside / "go").touch()
        assert busy.result().log.strip() == str(MIB)
    wait_until(lambda: not trees[0].exists())
    assert [each.exists() for each in trees] == [False, True, True]


def test_one_that_is_too_large_lasts_while_commands_follow_each_other(capped, monkeypatch):
    monkeypatch.setattr(pool, "STILL_IN_USE_SECONDS", 0.2)
    huge = {"huge": "x" * 4 * MIB}
    tree = capped.tree(huge)
    assert capped.tree(huge) == tree
    wait_until(lambda: not tree.exists())


def test_a_shelf_is_measured_again_only_after_enough_use(tmp_path):
    stock, shelf = shelves.Stock(), str(tmp_path)
    assert stock.of([shelf])[shelf][0] == 0
    (tmp_path / "new").write_bytes(b"x" * MIB)
    stock.note_use(shelf, 0)
    assert stock.of([shelf])[shelf][0] == 0
    stock.note_use(shelf, 60)
    assert stock.of([shelf])[shelf][0] >= MIB
