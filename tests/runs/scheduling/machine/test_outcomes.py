import pytest

from runs.scheduling.machine.events import Outcome, Result, RunCancelled
from runs.states import ErrorCode, Verdict
from tests.runs.scheduling.machine.driver import RED, Driver, command, signoff

TIMEOUT = Result(error_code=ErrorCode.TIMEOUT, message="Ran for over 30 s.")
CHAIN = (command("a"), command("b", "a"), command("c", "b"))


def test_an_eval_waits_for_all_of_its_gates():
    driver = Driver()
    driver.submit(command("a"), command("b"), command("c", "a", "b"))
    driver.finish("r1:a")
    assert (driver.status("r1:c"), driver.status("r1")) == ("WAIT_DEPENDENCY", "RUNNING")
    driver.finish("r1:b")
    assert driver.running == ["r1:c"]


def test_a_group_passes_when_all_its_members_do_and_is_no_request():
    driver = Driver()
    driver.submit(*map(command, "abc"), gates=[[], [], [3, 4], [0, 1], []])
    driver.finish("r1:a")
    assert driver.running == ["r1:b"]
    driver.finish("r1:b")
    assert driver.running == ["r1:c"]
    assert sorted(driver.requests) == ["r1:a", "r1:b", "r1:c"]


def test_red_blocks_everything_behind_it_and_is_named():
    driver = Driver()
    driver.submit(*CHAIN)
    driver.finish("r1:a", RED)
    assert [driver.status(name) for name in ("r1:b", "r1:c", "r1")] == ["BLOCKED", "BLOCKED", "RED"]
    assert driver.requests["r1:c"].reason == "a did not pass."


def test_red_does_not_stop_unrelated_evals():
    driver = Driver(slots=1)
    driver.submit(command("a"), command("b"))
    driver.finish("r1:a", RED)
    assert (driver.running, driver.status("r1")) == (["r1:b"], "RUNNING")


def test_an_error_is_no_receipt_and_leaves_dependents_waiting():
    driver = Driver()
    driver.submit(*CHAIN)
    driver.finish("r1:a", TIMEOUT)
    statuses = [driver.status(name) for name in ("r1:a", "r1:c", "r1")]
    assert statuses == ["ERROR/TIMEOUT", "WAIT_DEPENDENCY", "ERROR"]
    assert driver.requests["r1:a"].reason == TIMEOUT.message
    assert driver.receipts == {}


def test_a_verdict_that_comes_with_an_error_is_an_error():
    driver = Driver()
    driver.submit(command("a"))
    driver.finish("r1:a", Result(Verdict.GREEN, ErrorCode.INPUT_CHANGED))
    assert (driver.status("r1"), driver.receipts) == ("ERROR", {})


def test_a_reused_green_passes_only_when_its_own_gates_do():
    driver = Driver()
    driver.submit(command("a"), command("b", "a", outcome=Outcome.GREEN), command("c", "b"))
    assert driver.running == ["r1:a"]
    driver.finish("r1:a", RED)
    assert (driver.status("r1:b"), driver.status("r1:c")) == (None, "BLOCKED")


def test_an_unselected_eval_holds_its_dependents():
    driver = Driver()
    driver.submit(signoff("a/sign", outcome=Outcome.UNMET), command("b/check", "a/sign"))
    assert (driver.status("r1:b/check"), driver.status("r1")) == ("WAIT_DEPENDENCY", "INCOMPLETE")
    assert driver.executions == {}


def test_a_blocked_request_names_the_red_eval_not_an_unmet_one_behind_it():
    driver = Driver()
    driver.submit(
        command("a", outcome=Outcome.UNMET), command("b", "a", content="v2"), command("c", "b")
    )
    driver.submit(command("b"))
    driver.finish("r2:b", RED)
    driver.submit(command("a", outcome=Outcome.UNMET), command("b", "a"), command("c", "b"))
    assert driver.requests["r1:c"].reason == "a has no verdict."
    assert driver.requests["r3:c"].reason == "b did not pass."


@pytest.mark.parametrize(
    ("outcomes", "status"),
    [
        ("RED ERROR UNMET UNANSWERED GREEN", "RED"),
        ("ERROR UNMET UNANSWERED GREEN", "ERROR"),
        ("UNMET UNANSWERED GREEN", "INCOMPLETE"),
        ("BLOCKED GREEN", "INCOMPLETE"),
        ("UNANSWERED GREEN", "YELLOW"),
        ("GREEN", "GREEN"),
    ],
)
def test_a_run_ends_as_its_worst_obligation(outcomes, status):
    driver = Driver()
    driver.submit(*(command(name, outcome=Outcome[name]) for name in outcomes.split()))
    assert driver.status("r1") == status


def test_an_unreviewed_artifact_makes_a_run_incomplete():
    driver = Driver()
    driver.submit(command("a", outcome=Outcome.GREEN), unreviewed=True)
    assert driver.status("r1") == "INCOMPLETE"


@pytest.mark.parametrize("speculate", [False, True])
def test_a_part_runs_beside_its_whole_and_fails_the_run(speculate):
    driver = Driver()
    driver.submit(command("app/check"), command("lib/check"), jobs=2, speculate=speculate)
    assert driver.running == ["r1:app/check", "r1:lib/check"]
    driver.finish("r1:lib/check", RED)
    driver.finish("r1:app/check")
    assert (driver.status("r1:app/check"), driver.status("r1")) == ("GREEN", "RED")


def test_a_cancelled_run_ends_once_its_commands_are_gone():
    driver = Driver()
    driver.submit(*CHAIN)
    driver.tell(RunCancelled("r1"))
    assert {driver.status(request) for request in driver.requests} == {"ERROR/CANCELLED"}
    assert (driver.stopping, driver.status("r1")) == (["r1:a"], "RUNNING")
    driver.confirm_stops()
    assert (driver.execution("r1:a").state, driver.status("r1")) == ("WITHDRAWN", "ERROR")


def test_cancelling_outranks_red():
    driver = Driver()
    driver.submit(command("a", outcome=Outcome.RED), command("b"))
    driver.tell(RunCancelled("r1"))
    driver.confirm_stops()
    assert driver.status("r1") == "ERROR"


def test_a_run_cancelled_in_the_batch_that_opens_it_starts_nothing():
    driver = Driver()
    driver.tell(driver.admit(*CHAIN), RunCancelled("r1"))
    assert (driver.executions, driver.status("r1")) == ({}, "ERROR")


def test_opening_an_open_run_again_changes_nothing():
    driver = Driver()
    driver.submit(*CHAIN)
    assert driver.tell(driver.specs["r1"]) == []
