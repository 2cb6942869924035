import pytest

from runs.scheduling.machine.events import ClaimChanged, Outcome, Result, Tick
from runs.states import ErrorCode, Verdict
from tests.runs.scheduling.machine.driver import RED, Driver, command, signoff

PROJECT = (
    command("up/check"),
    signoff("up/sign", "up/check"),
    command("down/check", "up/check", "up/sign"),
)
NOTES = signoff("notes/sign")


@pytest.fixture
def driver():
    return Driver()


def test_nobody_is_asked_before_the_machines_have_passed(driver):
    driver.submit(*PROJECT)
    assert (driver.queue, driver.status("r1")) == ([], "RUNNING")
    driver.finish("r1:up/check")
    assert (driver.queue, driver.status("r1")) == (["r1:up/sign"], "WAITING_HUMAN")


@pytest.mark.parametrize("result", [RED, Result(error_code=ErrorCode.TIMEOUT)])
def test_a_red_or_error_sibling_blocks_a_signoff(driver, result):
    driver.submit(*PROJECT)
    driver.finish("r1:up/check", result)
    assert (driver.status("r1:up/sign"), driver.queue) == ("BLOCKED", [])


def test_dependents_run_at_once_and_the_run_ends_yellow(driver):
    driver.submit(*PROJECT)
    driver.finish("r1:up/check")
    assert (driver.status("r1:up/sign"), driver.running) == ("DEFERRED", ["r1:down/check"])
    driver.finish("r1:down/check")
    assert (driver.status("r1"), driver.queue) == ("YELLOW", ["r1:up/sign"])


def test_a_waiting_signoff_does_not_hold_up_the_next_one(driver):
    driver.submit(NOTES, signoff("book/sign", "notes/sign"))
    assert driver.queue == ["r1:book/sign", "r1:notes/sign"]


@pytest.mark.parametrize("verdict", Verdict)
def test_a_late_signoff_is_reused_with_no_execution_and_the_old_run_stays_yellow(driver, verdict):
    driver.submit(*PROJECT)
    driver.drain()
    driver.sign("r1:up/sign", verdict)
    driver.submit(*PROJECT)
    assert (driver.status("r1"), driver.status("r1:up/sign")) == ("YELLOW", verdict)
    assert (driver.status("r2"), driver.runs["r2"].executions_started) == (verdict, 0)


def test_a_reuse_only_miss_neither_joins_nor_counts_a_waiting_signoff(driver):
    driver.submit(NOTES)
    driver.submit(signoff("notes/sign", outcome=Outcome.UNMET), idle_grace=120)
    assert (driver.status("r2"), driver.status("r2:notes/sign")) == ("INCOMPLETE", None)


def test_a_red_signoff_stops_what_was_running_behind_it(driver):
    driver.submit(*PROJECT)
    driver.finish("r1:up/check")
    driver.sign("r1:up/sign", Verdict.RED)
    assert (driver.status("r1:down/check"), driver.stopping) == ("BLOCKED", ["r1:down/check"])


def test_a_red_signoff_withdraws_the_signoffs_behind_it(driver):
    driver.submit(NOTES, signoff("book/sign", "notes/sign"), idle_grace=120)
    driver.sign("r1:notes/sign", Verdict.RED)
    assert (driver.status("r1:book/sign"), driver.queue) == ("BLOCKED", [])
    assert driver.status("r1") == "RED"


@pytest.mark.parametrize("verdict", Verdict)
def test_a_signoff_within_the_grace_decides_the_run(driver, verdict):
    driver.submit(NOTES, idle_grace=120)
    driver.wait(119)
    driver.sign("r1:notes/sign", verdict)
    assert driver.status("r1") == verdict


def test_the_grace_counts_from_the_last_other_work(driver):
    driver.submit(NOTES, command("slow/check"), idle_grace=120)
    driver.wait(1000)
    driver.finish("r1:slow/check")
    driver.wait(119)
    assert driver.status("r1") == "WAITING_HUMAN"
    driver.wait(1)
    assert driver.status("r1") == "YELLOW"


@pytest.mark.parametrize("activity", ["submit", "release"])
def test_the_grace_starts_again_at_a_submission_or_release(driver, activity):
    driver.submit(NOTES, signoff("book/sign"), idle_grace=120)
    driver.wait(100)
    if activity == "submit":
        driver.sign("r1:notes/sign")
    else:
        driver.claim("r1:notes/sign")
        driver.claim("r1:notes/sign", False)
    driver.wait(119)
    assert driver.status("r1") == "WAITING_HUMAN"
    driver.wait(1)
    assert driver.status("r1") == "YELLOW"


@pytest.mark.parametrize("submitted", [True, False])
def test_a_claim_holds_a_run_open_until_it_is_submitted_or_released(driver, submitted):
    driver.submit(NOTES, command("slow/check"))
    driver.claim("r1:notes/sign")
    driver.finish("r1:slow/check")
    driver.wait(1_000_000)
    assert driver.status("r1") == "WAITING_HUMAN"
    if submitted:
        driver.sign("r1:notes/sign")
    else:
        driver.claim("r1:notes/sign", False)
    assert driver.status("r1") == ("GREEN" if submitted else "YELLOW")


def test_a_claim_holds_open_a_run_that_joins_later(driver):
    driver.submit(NOTES)
    driver.claim("r1:notes/sign")
    driver.submit(NOTES, lane="other")
    assert (driver.status("r1"), driver.status("r2")) == ("YELLOW", "WAITING_HUMAN")


def test_claiming_twice_needs_one_release(driver):
    driver.submit(NOTES, idle_grace=1)
    for claimed in (True, True, False):
        driver.claim("r1:notes/sign", claimed)
    driver.wait(1)
    assert driver.status("r1") == "YELLOW"


def test_a_tick_does_not_overtake_a_claim_in_its_batch(driver):
    driver.submit(NOTES, idle_grace=120)
    claim = ClaimChanged("shop:notes/sign@v1", driver.execution("r1:notes/sign").execution, True)
    driver.tell(Tick(120), claim)
    assert driver.status("r1") == "WAITING_HUMAN"


def test_joined_requests_are_one_signoff_and_share_its_answer(driver):
    driver.submit(NOTES, idle_grace=120)
    driver.submit(NOTES, lane="other", idle_grace=120)
    assert driver.queue == ["r1:notes/sign"]
    driver.sign("r2:notes/sign")
    assert (driver.status("r1"), driver.status("r2"), driver.queue) == ("GREEN", "GREEN", [])


def test_a_run_that_may_not_ask_people_runs_its_machines_and_ends_yellow(driver):
    driver.submit(*PROJECT, asks_people=False, idle_grace=120)
    assert driver.drain() == ["r1:up/check", "r1:down/check"]
    assert (driver.status("r1:up/sign"), driver.status("r1")) == ("UNREVIEWED", "YELLOW")
    assert driver.queue == []
