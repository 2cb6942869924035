from runs.scheduling.machine.events import Result, RunCancelled
from runs.states import ErrorCode
from tests.runs.scheduling.machine.driver import RED, Driver, command

PAIR = (command("up"), command("down", "up"))


def test_requests_with_one_key_share_an_execution_across_lanes():
    driver = Driver()
    driver.submit(command("a"))
    driver.submit(command("a"), lane="other")
    assert (driver.status("r2:a"), driver.execution("r2:a").request) == ("QUEUED", "r1:a")
    driver.finish("r1:a", RED)
    assert (driver.status("r1"), driver.status("r2"), driver.started) == ("RED", "RED", ["r1:a"])


def test_twenty_identical_runs_execute_each_eval_once():
    driver = Driver()
    evals = [*PAIR, *map(command, "abcdefgh")]
    driver.tell(*(driver.admit(*evals, lane=f"lane{number}") for number in range(20)))
    assert len(driver.drain()) == len(evals)
    assert [run.status for run in driver.runs.values()] == ["GREEN"] * 20


def test_a_run_admitted_just_before_a_receipt_is_stored_reuses_it():
    driver = Driver()
    driver.submit(command("a"))
    driver.tell(driver.ending("r1:a"), driver.admit(command("a")))
    assert (driver.status("r2"), driver.started) == ("GREEN", ["r1:a"])


def test_a_revoked_receipt_is_not_remembered():
    driver = Driver()
    driver.submit(command("a"))
    driver.finish("r1:a")
    driver.receipts.clear()
    driver.submit(command("a"))
    assert driver.running == ["r2:a"]


def test_forced_work_joins_nothing():
    driver = Driver()
    driver.submit(command("a"))
    driver.submit(command("a", content=None))
    assert driver.running == ["r1:a", "r2:a"]


def test_an_execution_outlives_its_cancelled_run_for_the_others():
    driver = Driver()
    driver.submit(command("a"))
    driver.submit(command("a"))
    driver.tell(RunCancelled("r1"))
    assert (driver.status("r1"), driver.stopping) == ("ERROR", [])
    driver.finish("r2:a")
    assert (driver.status("r1:a"), driver.status("r2")) == ("ERROR/CANCELLED", "GREEN")


def test_an_execution_stops_when_its_last_run_is_cancelled():
    driver = Driver()
    driver.submit(command("a"))
    driver.submit(command("a"))
    driver.tell(RunCancelled("r1"), RunCancelled("r2"))
    assert driver.stopping == ["r1:a"]


def test_joining_work_that_is_being_killed_starts_it_afresh():
    driver = Driver()
    driver.submit(command("a"))
    driver.tell(RunCancelled("r1"))
    driver.submit(command("a"))
    driver.finish("r2:a", Result(error_code=ErrorCode.CANCELLED))
    assert (driver.status("r1"), driver.running) == ("ERROR", ["r2:a"])


def test_a_request_takes_a_verdict_that_arrives_while_it_waits_for_its_gates():
    driver = Driver()
    driver.submit(*PAIR)
    driver.submit(command("down"))
    driver.finish("r2:down")
    assert (driver.status("r1:down"), driver.status("r1")) == ("GREEN", "RUNNING")


def test_an_error_ends_the_joined_requests_but_not_those_still_waiting_for_gates():
    driver = Driver()
    driver.submit(command("down"))
    driver.submit(command("down"))
    driver.submit(*PAIR)
    driver.finish("r1:down", Result(error_code=ErrorCode.TIMEOUT))
    assert driver.status("r2:down") == "ERROR/TIMEOUT"
    driver.finish("r3:up")
    assert driver.running == ["r3:down"]


def test_a_held_result_becomes_a_receipt_for_a_run_in_which_it_is_ready():
    driver = Driver()
    driver.submit(*PAIR, speculate=True)
    driver.finish("r1:down")
    driver.submit(command("down"))
    assert (driver.status("r2"), driver.receipts) == ("GREEN", {"shop:down@v1": "GREEN"})


def test_speculative_work_survives_its_upstream_red_for_a_run_in_which_it_is_ready():
    driver = Driver()
    driver.submit(*PAIR, speculate=True)
    driver.submit(command("down"))
    driver.finish("r1:up", RED)
    driver.finish("r2:down")
    assert (driver.status("r1:down"), driver.status("r2")) == ("BLOCKED", "GREEN")


def test_a_failure_beside_another_execution_of_its_eval_suggests_a_mutex():
    driver = Driver()
    driver.submit(command("a"), command("alone"))
    for content in ("v2", "v3"):
        driver.submit(command("a", content=content))
    driver.finish("r3:a")
    driver.finish("r2:a", Result(error_code=ErrorCode.TIMEOUT, message="Too slow."))
    driver.finish("r1:a", RED)
    driver.finish("r1:alone", RED)
    hinted = [name for name, shown in driver.requests.items() if "`mutex`" in shown.reason]
    assert sorted(hinted) == ["r1:a", "r2:a"]
