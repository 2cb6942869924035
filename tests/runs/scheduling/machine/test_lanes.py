import pytest

from runs.scheduling.machine.events import ClaimChanged, LaneClosed, Outcome, RunCancelled
from tests.runs.scheduling.machine.driver import Driver, command, signoff

OLD, NEW = signoff("up/sign"), signoff("up/sign", content="v2")
SUPERSEDED, CANCELLED = "ERROR/SUPERSEDED", "ERROR/CANCELLED"


def checked(content):
    return command("up/check", content=content), signoff("up/sign", "up/check", content=content)


@pytest.fixture
def driver():
    return Driver()


@pytest.mark.parametrize("claimed", [False, True])
def test_a_new_key_supersedes_the_lanes_earlier_requests_claimed_or_not(driver, claimed):
    driver.submit(OLD)
    driver.submit(OLD)
    driver.claim("r1:up/sign", claimed)
    driver.submit(NEW)
    assert [driver.status("r1:up/sign"), driver.status("r2:up/sign")] == [SUPERSEDED] * 2
    assert driver.queue == ["r3:up/sign"]


def test_accepting_a_run_supersedes_nothing_until_it_asks(driver):
    driver.submit(OLD)
    driver.submit(*checked("v2"))
    assert driver.queue == ["r1:up/sign"]
    driver.finish("r2:up/check")
    assert driver.queue == ["r2:up/sign"]


@pytest.mark.parametrize("claimed", [False, True])
def test_a_superseded_signoff_ends_its_run_yellow_at_once(driver, claimed):
    driver.submit(OLD, idle_grace=86_400)
    driver.claim("r1:up/sign", claimed)
    driver.submit(NEW)
    assert driver.status("r1") == "YELLOW"


def test_dependents_of_a_superseded_signoff_go_on(driver):
    driver.submit(OLD, command("down/check", "up/sign"), speculate=True)
    driver.submit(NEW)
    driver.finish("r1:down/check")
    assert (driver.status("r1:down/check"), driver.status("r1")) == ("GREEN", "YELLOW")


def test_an_unchanged_signoff_is_kept_beside_a_superseded_one(driver):
    driver.submit(OLD, signoff("kept/sign"), idle_grace=120)
    driver.submit(NEW, signoff("kept/sign"), idle_grace=120)
    assert driver.queue == ["r1:kept/sign", "r2:up/sign"]
    driver.sign("r2:up/sign")
    driver.sign("r1:kept/sign")
    assert (driver.status("r1"), driver.status("r2")) == ("YELLOW", "GREEN")


def test_superseding_leaves_other_lanes_alone(driver):
    driver.submit(OLD)
    driver.submit(signoff("up/sign", content="theirs"), lane="other")
    driver.submit(NEW)
    assert driver.queue == ["r2:up/sign", "r3:up/sign"]


def test_joining_under_a_new_key_supersedes_too(driver):
    driver.submit(OLD)
    driver.submit(NEW, lane="other")
    driver.submit(NEW)
    assert (driver.status("r1:up/sign"), driver.queue) == (SUPERSEDED, ["r2:up/sign"])


@pytest.mark.parametrize(
    ("lane", "left", "stays"),
    [("main", "r1", "r2"), ("other", "r2", "r1")],
    ids=["issuer", "joiner"],
)
def test_a_signoff_stays_open_for_the_lane_that_still_wants_it(driver, lane, left, stays):
    driver.submit(OLD)
    driver.submit(OLD, lane="other")
    driver.submit(NEW, lane=lane)
    assert driver.queue == ["r1:up/sign", "r3:up/sign"]
    driver.sign(f"{stays}:up/sign")
    assert driver.status(f"{left}:up/sign") == SUPERSEDED
    assert driver.status(f"{stays}:up/sign") == "GREEN"


def test_a_slower_earlier_run_never_asks_about_outdated_content(driver):
    driver.submit(*checked("v1"))
    driver.submit(*checked("v2"))
    driver.finish("r2:up/check")
    driver.sign("r2:up/sign")
    driver.finish("r1:up/check")
    assert (driver.status("r1:up/sign"), driver.queue) == (SUPERSEDED, [])


def test_an_earlier_run_does_not_supersede_a_later_one_that_has_yet_to_ask(driver):
    driver.submit(*checked("v1"))
    driver.submit(*checked("v2"))
    driver.finish("r1:up/check")
    assert driver.status("r2:up/sign") == "WAIT_DEPENDENCY"


def test_a_run_that_opens_late_yields_to_one_submitted_after_it(driver):
    driver.submit(NEW, submitted=20)
    driver.submit(OLD, submitted=10)
    assert (driver.status("r2:up/sign"), driver.queue) == (SUPERSEDED, ["r1:up/sign"])


@pytest.mark.parametrize(
    ("newer", "options"),
    [
        (NEW, {"asks_people": False}),
        (signoff("up/sign", content="v2", outcome=Outcome.GREEN), {}),
        (signoff("up/sign", content="v2", outcome=Outcome.UNMET), {}),
    ],
    ids=["may not ask", "reused", "unselected"],
)
def test_a_run_that_asks_nobody_supersedes_nothing(driver, newer, options):
    driver.submit(OLD)
    driver.submit(newer, **options)
    assert driver.queue == ["r1:up/sign"]


def test_runs_without_a_lane_do_not_replace_or_cancel_each_other(driver):
    driver.submit(OLD, lane="", idle_grace=120)
    driver.submit(OLD, lane="")
    driver.submit(NEW, lane="")
    driver.tell(RunCancelled("r1"))
    assert [driver.status(request) for request in driver.requests] == [CANCELLED, *["DEFERRED"] * 2]


def test_cancelling_ends_a_signoff_and_the_lanes_requests_joined_to_it(driver):
    driver.submit(OLD, command("slow/check"))
    driver.submit(OLD)
    driver.tell(RunCancelled("r1"))
    driver.confirm_stops()
    assert [driver.status("r1:up/sign"), driver.status("r2:up/sign")] == [CANCELLED] * 2
    assert (driver.status("r1"), driver.status("r2"), driver.queue) == ("ERROR", "YELLOW", [])


def test_cancelling_leaves_a_signoff_open_for_another_lane(driver):
    driver.submit(OLD, idle_grace=120)
    driver.submit(OLD, lane="other")
    driver.tell(RunCancelled("r1"))
    assert (driver.status("r2:up/sign"), driver.queue) == ("DEFERRED", ["r1:up/sign"])


def test_cancelling_spares_a_request_of_the_lane_that_has_not_joined_yet(driver):
    driver.submit(OLD, idle_grace=120)
    driver.submit(*checked("v1"))
    driver.tell(RunCancelled("r1"))
    driver.finish("r2:up/check")
    assert driver.queue == ["r2:up/sign"]


def test_a_cancellation_that_crossed_the_runs_end_still_withdraws_its_signoffs(driver):
    driver.submit(OLD)
    driver.tell(RunCancelled("r1"))
    assert (driver.status("r1:up/sign"), driver.queue) == (CANCELLED, [])


def test_closing_a_lane_withdraws_what_only_it_wanted(driver):
    driver.submit(OLD, signoff("shared/sign"), idle_grace=120)
    driver.submit(signoff("shared/sign"), lane="other")
    driver.tell(LaneClosed("main"))
    assert (driver.status("r1:shared/sign"), driver.status("r1")) == (SUPERSEDED, "YELLOW")
    assert driver.queue == ["r1:shared/sign"]


@pytest.mark.parametrize("closed_first", [False, True])
def test_a_closed_lanes_run_finishes_its_machines_and_asks_nobody(driver, closed_first):
    driver.submit(*checked("v1"), lane_closed=closed_first)
    if not closed_first:
        driver.tell(LaneClosed("main"))
    driver.finish("r1:up/check")
    assert (driver.status("r1"), driver.queue) == ("YELLOW", [])


def test_an_answer_that_crossed_a_withdrawal_serves_the_next_who_asked(driver):
    driver.submit(OLD)
    crossing = driver.signing("r1:up/sign")
    driver.tell(LaneClosed("main"))
    driver.submit(OLD, lane="other", idle_grace=120)
    driver.tell(crossing)
    assert (driver.status("r1:up/sign"), driver.status("r2")) == (SUPERSEDED, "GREEN")
    assert driver.queue == []


def test_a_claim_that_crossed_a_withdrawal_holds_no_run_open(driver):
    driver.submit(OLD)
    crossing = ClaimChanged("shop:up/sign@v1", driver.execution("r1:up/sign").execution, True)
    driver.tell(LaneClosed("main"))
    driver.tell(driver.admit(OLD, lane="other"), crossing)
    assert driver.status("r2") == "YELLOW"
