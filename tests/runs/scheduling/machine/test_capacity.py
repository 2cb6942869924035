import pytest

from runs.scheduling.machine.events import ProviderLimited, WorkerJoined, WorkerLost
from tests.runs.scheduling.machine.driver import RED, Driver, command, review, signoff


def test_commands_wait_for_a_slot():
    driver = Driver(slots=2)
    driver.submit(command("a"), command("b"), command("c"))
    assert (driver.running, driver.status("r1:c")) == (["r1:a", "r1:b"], "QUEUED")
    driver.finish("r1:b")
    assert driver.running == ["r1:a", "r1:c"]


def test_commands_go_to_the_worker_with_most_free_slots():
    driver = Driver(slots=1)
    driver.tell(WorkerJoined("large", 3))
    driver.submit(*map(command, "abcde"))
    workers = [driver.execution(request).worker for request in driver.running]
    assert workers == ["large", "large", "worker", "large"]


def test_nothing_starts_until_there_is_a_worker():
    driver = Driver()
    driver.tell(WorkerLost("worker"))
    driver.submit(command("a"), review("b"))
    assert driver.running == []
    driver.tell(WorkerJoined("late", 1))
    assert driver.running == ["r1:a", "r1:b"]


def test_a_worker_that_gives_up_its_slots_finishes_its_work_and_gets_no_more():
    driver = Driver()
    driver.submit(command("a"), command("b", "a"), review("c", "a"))
    driver.tell(WorkerJoined("worker", 0))
    driver.finish("r1:a")
    assert (driver.status("r1:a"), driver.running) == ("GREEN", [])


def test_jobs_limit_commands_and_reviews_of_their_own_run_only():
    driver = Driver()
    driver.submit(command("a"), review("b"), command("c"), jobs=2)
    driver.submit(command("x"))
    assert driver.running == ["r1:a", "r1:b", "r2:x"]


def test_a_provider_limit_spans_runs_and_projects():
    driver = Driver(openai=2)
    driver.submit(review("a"))
    driver.submit(review("b"), review("c"), project="blog")
    assert driver.running == ["r1:a", "r2:b"]
    driver.finish("r1:a")
    assert driver.running == ["r2:b", "r2:c"]


def test_a_full_provider_holds_up_neither_commands_nor_other_providers():
    driver = Driver(openai=1)
    driver.submit(review("a"), review("b"), review("c", provider="anthropic"), command("d"))
    assert driver.running == ["r1:a", "r1:c", "r1:d"]


def test_a_review_takes_no_slot():
    driver = Driver(slots=1)
    driver.submit(review("a"), command("b"), review("c"))
    assert driver.running == ["r1:a", "r1:b", "r1:c"]


def test_raising_a_provider_limit_starts_what_waited():
    driver = Driver(openai=1)
    driver.submit(review("a"), review("b"))
    driver.tell(ProviderLimited("openai", 2))
    assert driver.running == ["r1:a", "r1:b"]


def test_lowering_a_provider_limit_lets_running_reviews_finish():
    driver = Driver(openai=2)
    driver.submit(review("a"), review("b"), review("c"))
    driver.tell(ProviderLimited("openai", 1))
    driver.finish("r1:a")
    assert driver.running == ["r1:b"]


@pytest.mark.parametrize(
    ("held", "wanted", "together"),
    [
        ("db", "db", False),
        ("db", "db:main", False),
        ("db:main:users", "db", False),
        ("db:main", "db:main:users", False),
        ("db:main", "db:test", True),
        ("db", "dbx", True),
        ("db", "main:db", True),
    ],
)
def test_mutex_tags_conflict_across_runs_when_equal_or_ancestors(held, wanted, together):
    driver = Driver()
    driver.submit(command("a", mutex=(held,)))
    driver.submit(command("b", mutex=(wanted,)))
    assert driver.status("r2:b") == ("RUNNING" if together else "QUEUED")
    driver.finish("r1:a")
    assert driver.running == ["r2:b"]


def test_mutexes_do_not_cross_projects():
    driver = Driver()
    driver.submit(command("a", mutex=("db",)))
    driver.submit(command("a", mutex=("db",)), project="blog")
    assert driver.running == ["r1:a", "r2:a"]


def test_waiting_for_one_mutex_holds_no_other_mutex_and_no_slot():
    driver = Driver(slots=2)
    driver.submit(
        command("a", mutex=("db",)), command("b", mutex=("db", "gpu")), command("c", mutex=("gpu",))
    )
    assert driver.running == ["r1:a", "r1:c"]
    driver.finish("r1:a")
    assert driver.running == ["r1:c"]
    driver.finish("r1:c")
    assert driver.running == ["r1:b"]


def test_releasing_an_ancestor_tag_starts_all_its_children():
    driver = Driver()
    driver.submit(
        command("a", mutex=("db",)), command("b", mutex=("db:1",)), command("c", mutex=("db:2",))
    )
    driver.finish("r1:a")
    assert driver.running == ["r1:b", "r1:c"]


def test_work_keeps_its_place_while_it_waits_for_a_mutex():
    driver = Driver(slots=2)
    driver.submit(command("a", mutex=("db",)), command("b", mutex=("db",)), *map(command, "cd"))
    assert driver.drain() == ["r1:a", "r1:c", "r1:b", "r1:d"]


def test_an_eval_may_name_a_tag_and_its_ancestor():
    driver = Driver()
    driver.submit(command("a", mutex=("db", "db:main", "db")), command("b", mutex=("db",)))
    assert driver.drain() == ["r1:a", "r1:b"]


def test_a_spent_budget_leaves_the_run_incomplete():
    driver = Driver()
    driver.submit(command("a"), command("b", "a"), command("c", "b"), max_executions=1)
    assert driver.drain() == ["r1:a"]
    statuses = [driver.status(name) for name in ("r1:b", "r1:c", "r1")]
    assert statuses == ["BUDGET_EXHAUSTED", "WAIT_DEPENDENCY", "INCOMPLETE"]


def test_red_outranks_a_spent_budget():
    driver = Driver()
    driver.submit(command("a"), command("b"), max_executions=1)
    driver.finish("r1:a", RED)
    assert (driver.status("r1:b"), driver.status("r1")) == ("BUDGET_EXHAUSTED", "RED")


def test_joining_uses_no_budget():
    driver = Driver()
    driver.submit(command("a"))
    driver.submit(command("a"), max_executions=0)
    driver.finish("r1:a")
    assert (driver.status("r2"), driver.runs["r2"].executions_started) == ("GREEN", 0)


def test_a_signoff_uses_no_slot_job_or_budget():
    driver = Driver(slots=1)
    driver.submit(command("a/check"), signoff("b/sign"), jobs=1, max_executions=1)
    assert (driver.running, driver.queue) == (["r1:a/check"], ["r1:b/sign"])
    assert driver.runs["r1"].executions_started == 1
