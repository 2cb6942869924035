"""Calls to models from three workers that share nothing but PostgreSQL."""

import signal
from contextlib import closing
from functools import partial

import pytest

from tests.support.declarations import artf, review
from tests.support.fleet import CALL_USD, Fleet
from tests.support.matrices import cases
from tests.support.panel_models import app, fates
from tests.support.servers import PATIENCE, eventually


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with closing(Fleet(tmp_path_factory.mktemp("fleet"), workers=3)) as made:
        yield made.start()
        assert made.complaints() == []


def matrix(word, cells, **manifest):
    return cases(*(f"{word} {number}" for number in range(cells)), **manifest)


def lines(word, count):
    marks = {0: "BUG", 1: "NOISE"}
    return [f"{word} {number}\n{marks.get(number, '')}" for number in range(count)]


def test_all_kinds_of_calls_spread_within_one_limit(fleet):
    fleet.limit_to(6)
    files = app({f"{number}.py": text for number, text in enumerate(lines("file", 50))})
    for number in range(8):
        files[f"p{number}/index.artf"] = artf(f"p{number}", {"tone": review()})
        files[f"p{number}/page.md"] = f"page {number}"

    run = fleet.submit("run", files)
    iteration = fleet.submit("iteration", matrix("case", 100, concurrency=16))
    panel = fleet.post("convergence", items=lines("thing", 50), model="fake/fake-1")

    assert fleet.ended(iteration)["status"] == "PASSED"
    assert fates(fleet.ended(panel)) == {"BUG": "survived", "NOISE": "refuted"}
    assert sorted(each["status"] for each in fleet.ended(run)["requests"]) == ["GREEN"] * 8 + [
        "RED"
    ]
    assert [len(fleet.callers(word)) for word in ("case ", "thing ", "file 1")] == [3, 3, 3]
    # The survivor of the two rounds is put to an adversary twice, in the same words.
    assert fleet.repeated() == 1
    assert 3 <= fleet.peak <= 6


def test_an_iterations_concurrency_and_runs_are_counted_over_all_workers(fleet):
    fleet.limit_to(32)

    path = fleet.submit("iteration", matrix("few", 60, concurrency=2, budget={"max_runs": 40}))

    fleet.ended(path)
    rows = fleet.api.get(f"{path}/report").json()["runs"]
    assert [row["skipped"] for row in rows] == [False] * 40 + [True] * 20
    assert (fleet.peak, fleet.callers().total()) == (2, 40)
    assert len(fleet.callers()) > 1


def test_iterations_that_run_at_once_pass_no_cap_by_more_than_a_call(fleet):
    fleet.limit_to(32)
    [(spent,)] = fleet.cluster.query("SELECT coalesce(sum(counted_usd), 0) FROM runs_call")
    fleet.api.patch("projects/shop/limits", json={"monthly_cap_usd": float(spent) + 90 * CALL_USD})
    budgets = {"one": {"max_cost_usd": 10 * CALL_USD}, "two": {}, "three": {}}

    paths = [
        fleet.submit("iteration", matrix(word, 100, concurrency=16, budget=budget))
        for word, budget in budgets.items()
    ]

    assert [fleet.ended(path)["status"] for path in paths] == ["FAILED"] * 3
    assert (fleet.callers().total(), fleet.callers("one").total()) == (90, 10)
    fleet.api.patch("projects/shop/limits", json={"monthly_cap_usd": None})


def test_a_drain_repeats_no_call_and_a_death_only_its_last(fleet):
    fleet.limit_to(6)
    drained, killed, _ = fleet.workers

    for word, worker, how in (("soft", drained, signal.SIGTERM), ("hard", killed, signal.SIGKILL)):
        assert fleet.repeated() == 0
        iteration = fleet.submit("iteration", matrix(f"{word} case", 100, concurrency=16))
        panel = fleet.post("convergence", items=lines(word, 60), model="fake/fake-1", max_rounds=1)
        for text in (f"{word} case", f"|{word}"):
            eventually(partial(fleet.has_called, worker, text))
        worker.process.send_signal(how)
        worker.process.wait(PATIENCE)
        # As its lease would do in ten seconds.
        fleet.cluster.query("DELETE FROM runs_worker WHERE pid = %s", worker.process.pid)

        assert fleet.ended(iteration)["status"] == "PASSED"
        assert fates(fleet.ended(panel)) == {"BUG": "survived", "NOISE": "refuted"}

    assert fleet.repeated() <= 6 + 6 * 0.2 / fleet.seconds  # Those in flight, and those unstored.
    eventually(lambda: not fleet.cluster.query("SELECT 1 FROM runs_allotment"))
