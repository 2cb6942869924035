from runs.scheduling.machine.events import Outcome, RunCancelled, WorkerJoined, WorkerLost
from tests.runs.scheduling.machine.driver import INTERRUPTED, RED, Driver, command, review, signoff

PAIR = (command("up"), command("down", "up"))
NOTES = signoff("notes/sign")


def replace_worker(driver):
    driver.tell(WorkerLost("worker"), WorkerJoined("worker", 6))


def test_work_of_a_lost_worker_moves_to_another_and_counts_again():
    driver = Driver()
    driver.submit(command("a"))
    driver.tell(WorkerJoined("spare", 1), WorkerLost("worker"))
    assert (driver.execution("r1:a").worker, driver.runs["r1"].executions_started) == ("spare", 2)


def test_a_late_result_from_a_lost_lease_is_ignored_while_the_work_is_queued():
    driver = Driver()
    driver.submit(command("a"))
    late = driver.ending("r1:a")
    driver.tell(WorkerLost("worker"))
    assert driver.tell(late) == []


def test_a_late_result_from_a_lost_lease_is_not_taken_for_the_new_attempts():
    driver = Driver()
    driver.submit(command("a"))
    late = driver.ending("r1:a")
    replace_worker(driver)
    driver.tell(late)
    driver.finish("r1:a", RED)
    assert driver.status("r1") == "RED"


def test_a_result_told_twice_counts_once():
    driver = Driver()
    driver.submit(*PAIR)
    ended = driver.ending("r1:up")
    driver.tell(ended)
    assert driver.tell(ended) == []


def test_work_that_kills_its_worker_three_times_ends_in_error():
    driver = Driver()
    driver.submit(command("a"))
    replace_worker(driver)
    replace_worker(driver)
    assert driver.status("r1:a") == "RUNNING"
    replace_worker(driver)
    assert (driver.status("r1:a"), driver.status("r1")) == ("ERROR/OWNER_DIED", "ERROR")


def test_a_bystander_is_not_blamed_with_the_work_that_kills_workers():
    driver = Driver()
    driver.submit(command("a-killer"), command("bystander"))
    for _ in range(3):
        replace_worker(driver)
    assert (driver.status("r1:a-killer"), driver.running) == ("ERROR/OWNER_DIED", ["r1:bystander"])


def test_an_interruption_is_no_death():
    driver = Driver()
    driver.submit(command("a"))
    for _ in range(3):
        driver.finish("r1:a", INTERRUPTED)
    assert driver.status("r1:a") == "RUNNING"


def test_deaths_are_counted_across_restarts():
    driver = Driver()
    driver.submit(command("a"))
    for _ in range(3):
        driver.restart(dead=["worker"])
        driver.tell(WorkerJoined("worker", 6))
    assert driver.status("r1:a") == "ERROR/OWNER_DIED"


def test_a_restart_leaves_live_attempts_running_with_what_they_hold():
    driver = Driver(slots=2, openai=1)
    mutexed = command("a", mutex=("db",)), command("b", mutex=("db",))
    driver.submit(*mutexed, command("c"), command("d"), review("e"), review("f"))
    driver.restart()
    assert driver.started == ["r1:a", "r1:c", "r1:e"]
    assert (len(driver.drain()), driver.status("r1")) == (6, "GREEN")


def test_a_restart_repeats_only_what_had_no_receipt():
    driver = Driver()
    driver.submit(*PAIR)
    driver.finish("r1:up")
    driver.tell(WorkerJoined("spare", 1))
    driver.restart(dead=["worker"])
    assert (driver.drain(), driver.status("r1")) == (["r1:up", "r1:down", "r1:down"], "GREEN")


def test_a_held_result_survives_a_restart():
    driver = Driver()
    driver.submit(*PAIR, speculate=True)
    driver.finish("r1:down")
    driver.restart()
    assert driver.receipts == {}
    driver.finish("r1:up")
    assert (driver.status("r1"), len(driver.started)) == ("GREEN", 2)


def test_a_restart_does_not_refill_the_budget():
    driver = Driver()
    driver.submit(*PAIR, max_executions=1)
    driver.restart()
    assert (driver.drain(), driver.status("r1")) == (["r1:up"], "INCOMPLETE")


def test_a_run_cancelled_before_a_restart_still_ends_in_error():
    driver = Driver()
    driver.submit(command("a", outcome=Outcome.RED), command("b"))
    driver.tell(RunCancelled("r1"))
    driver.restart()
    assert driver.status("r1") == "RUNNING"
    driver.confirm_stops()
    assert driver.status("r1") == "ERROR"


def test_a_claimed_signoff_survives_a_restart():
    driver = Driver()
    driver.submit(NOTES, idle_grace=1)
    driver.claim("r1:notes/sign")
    driver.restart()
    driver.wait(1000)
    assert (driver.status("r1"), len(driver.executions)) == ("WAITING_HUMAN", 1)


def test_a_restart_does_not_prolong_the_grace():
    driver = Driver()
    stuck = command("up", outcome=Outcome.UNMET), command("down", "up")
    driver.submit(NOTES, *stuck, idle_grace=120)
    driver.wait(100)
    driver.restart()
    driver.wait(20)
    assert driver.status("r1") == "INCOMPLETE"


def test_an_ended_runs_signoffs_can_be_answered_and_superseded_after_a_restart():
    driver = Driver()
    driver.submit(NOTES, signoff("book/sign", "notes/sign"))
    driver.restart()
    driver.sign("r1:notes/sign")
    driver.submit(signoff("book/sign", content="v2"))
    statuses = [driver.status(name) for name in ("r1:notes/sign", "r1:book/sign", "r1")]
    assert statuses == ["GREEN", "ERROR/SUPERSEDED", "YELLOW"]
