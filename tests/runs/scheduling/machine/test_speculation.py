import pytest

from runs.scheduling.machine.events import Result, RunCancelled
from runs.states import ErrorCode, Verdict
from tests.runs.scheduling.machine.driver import GREEN, RED, Driver, command, review, signoff

DOWN = ("down/runtime", "down/agent")
PROJECT = (
    command("up/check"),
    command("down/runtime", "up/check"),
    review("down/agent", "up/check"),
    signoff("down/sign", "up/check", *DOWN),
    command("leaf/check", *DOWN, "down/sign"),
    signoff("notes/sign", "up/check"),
)
AHEAD = ["r1:down/agent", "r1:down/runtime", "r1:leaf/check"]
PAIR = (command("up"), command("down", "up"))
KILLED = Result(error_code=ErrorCode.ABNORMAL_EXIT)


@pytest.fixture
def driver():
    driver = Driver()
    driver.submit(*PROJECT, speculate=True, jobs=5, idle_grace=86_400)
    return driver


def test_machines_start_ahead_of_their_gates_and_people_do_not(driver):
    assert driver.running == [*AHEAD, "r1:up/check"]
    assert (driver.queue, driver.status("r1")) == ([], "RUNNING")


def test_a_speculative_result_shows_but_is_no_receipt_and_asks_nobody(driver):
    for request in AHEAD:
        driver.finish(request)
    assert {driver.status(request) for request in AHEAD} == {"GREEN"}
    assert (driver.receipts, driver.queue) == ({}, [])


def test_upstream_green_keeps_speculative_results(driver):
    for request in [*AHEAD, "r1:up/check"]:
        driver.finish(request)
    assert driver.queue == ["r1:down/sign", "r1:notes/sign"]
    assert driver.status("r1") == "WAITING_HUMAN"
    driver.sign("r1:notes/sign")
    driver.sign("r1:down/sign")
    assert (driver.status("r1"), driver.runs["r1"].executions_started) == ("GREEN", 4)
    assert len(driver.receipts) == 6


def test_upstream_red_kills_and_blocks_transitively(driver):
    driver.finish("r1:up/check", RED)
    assert (driver.stopping, driver.status("r1")) == (AHEAD, "RUNNING")
    driver.confirm_stops()
    assert {driver.status(f"r1:{each.id}") for each in PROJECT[1:]} == {"BLOCKED"}
    assert (driver.status("r1"), driver.queue) == ("RED", [])


def test_upstream_red_leaves_no_receipt_of_finished_or_finishing_work(driver):
    driver.finish("r1:down/runtime")
    late = driver.ending("r1:leaf/check")
    driver.finish("r1:up/check", RED)
    driver.tell(late)
    assert driver.status("r1:down/runtime") == "BLOCKED"
    assert driver.receipts == {"shop:up/check@v1": Verdict.RED}


def test_upstream_error_blocks_speculative_work(driver):
    driver.finish("r1:up/check", KILLED)
    driver.confirm_stops()
    assert (driver.status("r1:leaf/check"), driver.status("r1")) == ("BLOCKED", "ERROR")


def test_a_speculative_red_blocks_nothing_until_its_own_gates_pass(driver):
    driver.finish("r1:down/runtime", RED)
    driver.finish("r1:leaf/check")
    assert driver.status("r1:leaf/check") == "GREEN"
    driver.finish("r1:up/check")
    assert driver.status("r1:leaf/check") == "BLOCKED"
    assert driver.receipts == {"shop:up/check@v1": "GREEN", "shop:down/runtime@v1": "RED"}


def test_cancelling_drops_a_held_result():
    driver = Driver()
    driver.submit(*PAIR, speculate=True)
    driver.finish("r1:down")
    driver.tell(RunCancelled("r1"))
    assert (driver.execution("r1:down").state, driver.receipts) == ("WITHDRAWN", {})


def test_ready_work_takes_a_providers_place_and_the_restart_counts():
    driver = Driver(openai=1)
    evals = command("up"), command("trigger"), review("a-spec", "up"), review("b-ready", "trigger")
    driver.submit(*evals, speculate=True, jobs=3, max_executions=5)
    driver.finish("r1:trigger")
    assert (driver.running, driver.stopping) == (["r1:up"], ["r1:a-spec"])
    driver.confirm_stops()
    assert driver.running == ["r1:b-ready", "r1:up"]
    for request in ("r1:b-ready", "r1:a-spec", "r1:up"):
        driver.finish(request)
    assert (driver.status("r1"), driver.runs["r1"].executions_started) == ("GREEN", 5)


def test_ready_work_of_another_run_takes_the_slot_of_the_newest_speculation_only():
    driver = Driver(slots=3)
    driver.submit(*PAIR, command("newest", "up"), speculate=True)
    driver.submit(command("ready"))
    driver.wait(1)
    assert driver.stopping == ["r1:newest"]
    driver.confirm_stops()
    assert driver.running == ["r1:down", "r1:up", "r2:ready"]


def test_ready_work_takes_a_job_from_its_own_runs_speculation():
    driver = Driver()
    evals = command("up", mutex=("db",)), command("waits", mutex=("gpu",)), command("down", "up")
    driver.submit(command("other", mutex=("gpu",)))
    driver.submit(*evals, speculate=True, jobs=2)
    driver.finish("r1:other")
    assert driver.stopping == ["r2:down"]


def test_ready_work_takes_a_mutex_from_all_who_hold_part_of_it():
    driver = Driver()
    ahead = command("a", "up", mutex=("db:1",)), command("b", "up", mutex=("db:2",))
    driver.submit(command("up"), *ahead, speculate=True)
    driver.submit(command("ready", mutex=("db",)))
    assert driver.stopping == ["r1:a", "r1:b"]
    driver.finish("r1:a", Result())
    assert driver.running == ["r1:up"]
    driver.confirm_stops()
    assert driver.running == ["r1:up", "r2:ready"]


def test_speculation_is_spared_when_stopping_it_would_not_help():
    driver = Driver(slots=3)
    holders = command("up", mutex=("db",)), command("down", "up", mutex=("gpu",))
    driver.submit(*holders, speculate=True)
    driver.submit(command("ready", mutex=("gpu", "db")))
    assert driver.stopping == []


def test_speculation_is_not_started_only_to_be_stopped():
    driver = Driver(slots=2)
    driver.submit(command("up"), review("down", "up", mutex=("db",)), speculate=True)
    evals = command("ready", mutex=("db",)), command("ahead", "ready")
    driver.submit(*evals, speculate=True)
    assert driver.started == ["r1:up", "r1:down"]


def test_work_whose_gates_have_passed_is_no_longer_preempted():
    driver = Driver(slots=1)
    driver.submit(review("up"), command("down", "up"), speculate=True)
    driver.finish("r1:up")
    driver.submit(command("ready"))
    assert (driver.running, driver.stopping) == (["r1:down"], [])


@pytest.mark.parametrize("result", [GREEN, RED, KILLED])
def test_how_a_stopped_command_exits_counts_for_nothing(result):
    driver = Driver(slots=2)
    driver.submit(*PAIR, speculate=True)
    driver.submit(command("ready"))
    driver.finish("r1:down", result)
    driver.finish("r1:up")
    assert driver.status("r1:down") == "RUNNING"
    assert list(driver.receipts) == ["shop:up@v1"]
