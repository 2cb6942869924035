import os
import threading

import pytest

from runs.errors import Refusal
from runs.trees import errands
from runs.trees.errands import share_out
from tests.runs.trees.support import Disk

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
_usable_cpus = errands._usable_cpus


@pytest.fixture(autouse=True)
def sharing(monkeypatch):
    monkeypatch.setattr(errands, "LEAST_FILES", 1)
    monkeypatch.setattr(errands, "_usable_cpus", lambda: 2)


@pytest.fixture
def after_child(monkeypatch):
    """A `meanwhile` that leaves the child to take all the batches that it can."""
    children, fork = [], errands._fork
    monkeypatch.setattr(errands, "_fork", lambda it: children.append(fork(it)) or children[-1])
    return lambda: os.waitid(os.P_PID, children[0][0], os.WEXITED | os.WNOWAIT)


def test_a_child_works_meanwhile_and_results_keep_their_order(after_child):
    results = share_out(lambda item: (item, os.getpid()), range(600), 600, after_child)
    assert [item for item, _ in results] == list(range(600))
    assert os.getpid() not in {pid for _, pid in results}


def test_what_a_dead_child_took_is_done_again(after_child):
    parent = os.getpid()

    def double(item):
        return 2 * item if item < 5 or os.getpid() == parent else os._exit(1)

    assert share_out(double, range(9), 9, after_child) == list(range(0, 18, 2))


def test_a_childs_error_is_raised_by_the_parent(after_child):
    def refuse(item):
        if item == 1:
            raise Refusal("Not this one.")

    with pytest.raises(Refusal, match="Not this one"):
        share_out(refuse, range(4), 4, after_child)


def test_a_process_with_threads_does_not_fork():
    counts = []
    thread = threading.Thread(target=lambda: counts.append(_usable_cpus()))
    thread.start()
    thread.join()
    assert counts == [1]


def test_a_shared_scan_finds_what_a_lone_one_does(tmp_path, monkeypatch, trusting_cache):
    files = {f"{number % 7}/{number}.txt": f"{number}\r\n".encode() for number in range(60)}
    shared, lone = Disk(tmp_path / "shared"), Disk(tmp_path / "lone")
    shared.write(files)
    before = shared.scan().root
    assert not shared.scan().changed
    shared.write({"3/3.txt": b"edited"})
    after = shared.scan().root

    monkeypatch.setattr(errands, "_usable_cpus", lambda: 1)
    lone.write(files)
    assert lone.scan().root == before
    lone.write({"3/3.txt": b"edited"})
    assert lone.scan().root == after != before
