"""Joining across Snapshots that differ beyond the Key, and across trust."""

import random

import pytest

from runs.scheduling.machine.events import AttemptEnded, Result, RunCancelled
from runs.states import ErrorCode, ExecutionState, Verdict
from tests.runs.scheduling.machine.driver import GREEN, RED, Driver, command

PAIR = (command("up"), command("down", "up"))


def only_for(snapshot, verdict=Verdict.GREEN, **result):
    return Result(verdict, trace=snapshot, **result)


@pytest.mark.parametrize("result", [only_for("old"), only_for("old", None, error_code="TIMEOUT")])
def test_a_joiner_takes_a_result_only_where_its_trace_holds(result):
    driver = Driver()
    for snapshot in ("old", "new", "old"):
        driver.submit(command("a"), snapshot=snapshot)
    driver.finish("r1:a", result)
    assert driver.status("r3:a") == driver.status("r1:a") != "RUNNING"
    assert driver.running == ["r2:a"]


def test_a_run_admitted_as_a_result_comes_in_is_held_to_its_trace():
    driver = Driver()
    driver.submit(command("a"), snapshot="old")
    driver.tell(driver.ending("r1:a", only_for("old")), driver.admit(command("a"), snapshot="new"))
    assert driver.running == ["r2:a"]


@pytest.mark.parametrize("joins", ["while it runs", "once it is held", "after a restart"])
def test_a_speculative_result_is_no_receipt_because_another_snapshot_is_ready(joins):
    driver = Driver()
    driver.submit(*PAIR, speculate=True, snapshot="old")
    if joins == "while it runs":
        driver.submit(command("down"), snapshot="new")
    driver.finish("r1:down", only_for("old"))
    if joins == "after a restart":
        driver.restart()
    if joins != "while it runs":
        driver.submit(command("down"), snapshot="new")
    assert driver.running == ["r1:up", "r2:down"]
    assert (driver.status("r1:down"), driver.in_state("JUDGED")) == ("QUEUED", [])


def test_a_held_result_is_not_shown_to_a_speculating_run_that_it_does_not_hold_for():
    driver = Driver()
    for snapshot in ("old", "new"):
        driver.submit(*PAIR, speculate=True, snapshot=snapshot)
    driver.finish("r1:down", only_for("old"))
    assert (driver.status("r1:down"), driver.status("r2:down")) == ("GREEN", "WAIT_DEPENDENCY")
    driver.finish("r1:up")
    assert (driver.status("r1"), driver.running) == ("GREEN", ["r2:down"])


def test_trusted_work_is_joined_by_others_and_joins_none():
    driver = Driver()
    driver.submit(command("a"))
    driver.submit(command("a"), command("b"), trusted=True)
    driver.submit(command("b"))
    assert driver.running == ["r1:a", "r2:a", "r2:b"]
    driver.finish("r1:a")
    driver.finish("r2:b", RED)
    assert [driver.status(each) for each in ("r2:a", "r3:b")] == ["RUNNING", "RED"]


def test_an_untrusted_run_neither_keeps_trusted_work_alive_nor_takes_it_over():
    driver = Driver()
    driver.submit(command("a"), trusted=True)
    driver.submit(command("a"))
    driver.tell(RunCancelled("r1"))
    driver.confirm_stops()
    assert driver.work_of(driver.execution("r2:a")) == "shop:a@v1"


@pytest.mark.parametrize("seed", range(40))
def test_every_run_ends_with_only_results_that_hold_for_it(seed):
    chance, driver = random.Random(seed), Driver(slots=3)
    evals, trusted = (*PAIR, command("last", "down"), command("alone")), set()

    def end_one():
        attempt = chance.choice(driver.in_state(ExecutionState.RUNNING, ExecutionState.STOPPING))
        snapshot = driver.snapshots[driver.spec_of(attempt.request).run]
        timeout = only_for(snapshot, None, error_code=ErrorCode.TIMEOUT)
        result = chance.choice(
            [*[only_for(snapshot)] * 5, only_for(snapshot, Verdict.RED), timeout, GREEN]
        )
        driver.tell(AttemptEnded(attempt.execution, attempt.attempt, result))

    for _ in range(40):
        step, open_runs = chance.random(), [*filter(driver.is_open, driver.specs)]
        if step < 0.25 or not open_runs:
            driver.receipts.clear()
            trust = chance.random() < 0.4
            run = driver.submit(
                *evals,
                snapshot=chance.choice("xyz"),
                speculate=chance.random() < 0.5,
                trusted=trust,
            )
            trusted |= {run} if trust else set()
        elif step < 0.3:
            driver.tell(RunCancelled(chance.choice(open_runs)))
        elif step < 0.35:
            driver.restart()
        elif step < 0.45 and (run := chance.choice(open_runs)) not in driver.cancelled:
            driver.revise(run)
        else:
            end_one()
    while driver.running or driver.stopping:
        end_one()

    assert not any(map(driver.is_open, driver.specs))
    for request, shown in driver.requests.items():
        if shown.status in ("GREEN", "RED"):
            execution = driver.execution(request)
            assert execution.state is ExecutionState.JUDGED
            assert execution.result.trace in (None, driver.snapshots[shown.run])
            assert shown.run not in trusted or driver.spec_of(execution.request).run in trusted
