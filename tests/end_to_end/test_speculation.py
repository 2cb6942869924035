import pytest

from tests.support.checkouts import by_eval, statuses
from tests.support.declarations import signoff
from tests.support.holds import is_running
from tests.support.workbench import DAY

MACHINES = "up/check", "down/first", "down/second", "leaf/check"
SIGNOFFS = "down/sign", "notes/sign"


@pytest.fixture
def speculating(bench, holds):
    """A Run in which every machine Eval has started, though only `up/check` is ready."""
    bench.limits(signoff_idle_grace_seconds=DAY)
    bench.declare("up", check=holds.command("up"))
    bench.declare(
        "down",
        first=holds.command("first", needs=["up"]),
        second=holds.command("second", needs=["up"]),
        sign=signoff("up"),
    )
    bench.declare("leaf", check=holds.command("leaf", needs=["down"]))
    bench.declare("notes", sign=signoff("up"))
    run = bench.submit("--speculate", "--jobs", "5")
    for name in ("up", "first", "second", "leaf"):
        holds.await_start(name)
    return bench.until(run, dict.fromkeys(MACHINES, "RUNNING"))


def test_an_upstream_green_keeps_what_ran_ahead_and_only_then_asks_people(
    bench, holds, speculating
):
    run = speculating["run"]
    assert speculating["status"] == "RUNNING"
    assert {statuses(speculating)[each] for each in SIGNOFFS} == {"WAIT_DEPENDENCY"}

    holds.release("first", "second", "leaf")
    ahead = bench.until(run, dict.fromkeys(MACHINES[1:], "GREEN"))
    assert statuses(ahead)["down/sign"] == "WAIT_DEPENDENCY"
    assert bench.receipts() == bench.waiting() == []

    holds.release("up")
    asked = bench.until(run, dict.fromkeys(SIGNOFFS, "DEFERRED"))
    assert asked["status"] == "WAITING_HUMAN"
    for each in SIGNOFFS:
        bench.sign(asked, each)
    ended = bench.ended(run)
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 4)
    assert len(bench.json("cache", "list")) == 6


def test_an_upstream_red_kills_and_blocks_all_behind_it_and_leaves_no_receipt(
    bench, holds, speculating
):
    holds.release("second")
    bench.until(speculating["run"], {"down/second": "GREEN"})

    holds.release("up", code=1)
    ended = bench.ended(speculating["run"])

    assert ended["status"] == "RED"
    assert statuses(ended) == dict.fromkeys(MACHINES + SIGNOFFS, "BLOCKED") | {"up/check": "RED"}
    assert "up/check" in by_eval(ended)["leaf/check"]["reason"]
    assert bench.waiting() == []
    assert not any(is_running(pid) for _, pid in holds.arrivals)
    assert [receipt["eval"] for receipt in bench.json("cache", "list")] == ["up/check"]


def test_one_job_goes_to_ready_work_with_the_longest_chain_and_then_by_id(bench, holds):
    needs = {"a-short": [], "b-tail": ["c-middle"], "c-middle": ["z-root"], "z-root": []}
    for name, inputs in needs.items():
        bench.declare(name, check=holds.command(name, needs=inputs))
    run = bench.submit("--speculate", "--jobs", "1", "--max-executions", "4")

    order = ["z-root", "c-middle", "a-short", "b-tail"]
    for count, name in enumerate(order, 1):
        holds.await_start(name)
        bench.until(run, {f"{name}/check": "RUNNING"})
        assert holds.started == order[:count]
        holds.release(name)

    ended = bench.ended(run)
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 4)


def test_ready_work_takes_a_mutex_from_speculation_whose_restart_counts(bench, holds):
    bench.declare("up", check=holds.command("up"))
    bench.declare("trigger", check=holds.command("trigger"))
    bench.declare("a-ahead", check=holds.command("ahead", needs=["up"], mutex=["gpu"]))
    bench.declare("b-ready", check=holds.command("ready", needs=["trigger"], mutex=["gpu"]))
    run = bench.submit("--speculate", "--jobs", "3", "--max-executions", "5")
    first_try = holds.await_start("ahead")
    bench.until(run, {"up/check": "RUNNING", "trigger/check": "RUNNING"})
    assert "ready" not in holds.started

    holds.release("trigger")
    holds.await_start("ready")
    assert not is_running(first_try)
    assert holds.started.count("ahead") == 1

    holds.release("ready", "ahead")
    reviewed = bench.until(run, {"b-ready/check": "GREEN", "a-ahead/check": "GREEN"})
    assert holds.started.count("ahead") == 2
    assert statuses(reviewed)["up/check"] == "RUNNING"
    holds.release("up")
    ended = bench.ended(run)
    assert (ended["status"], ended["executions_started"]) == ("GREEN", 5)


@pytest.mark.parametrize("options", [(), ("--speculate",)], ids=["in order", "speculating"])
def test_a_whole_runs_beside_its_part_and_fails_with_it(bench, holds, options):
    bench.declare("app", check=holds.command("app"))
    bench.declare("app/lib", check=holds.command("lib"))
    run = bench.submit(*options, "--jobs", "2", select=["app"])
    holds.await_start("app")
    holds.await_start("lib")

    holds.release("lib", code=1)
    holds.release("app")

    ended = bench.ended(run)
    assert ended["status"] == "RED"
    assert statuses(ended) == {"app/check": "GREEN", "lib/check": "RED"}
