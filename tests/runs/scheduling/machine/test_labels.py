from runs.scheduling.machine.events import WorkerJoined
from tests.runs.scheduling.machine.driver import Driver, command


def test_labelled_work_waits_for_such_a_worker_and_holds_nothing_up():
    driver = Driver(slots=2)
    driver.submit(command("a", label="gpu"), command("b", label="gpu"), command("c"))
    assert driver.running == ["r1:c"]
    driver.tell(WorkerJoined("big", 1, ("arm", "gpu")))
    assert (driver.running, driver.execution("r1:a").worker) == (["r1:a", "r1:c"], "big")
    driver.finish("r1:a")
    assert driver.execution("r1:b").worker == "big"


def test_labelled_work_stops_only_speculation_on_a_worker_that_it_could_use():
    driver = Driver(slots=2)
    driver.tell(WorkerJoined("big", 1, ("gpu",)))
    early = command("early", "up", label="gpu"), command("later", "up")
    driver.submit(command("up"), *early, speculate=True)
    driver.submit(command("needs-arm", label="arm"))
    assert driver.stopping == []
    driver.submit(command("needs-gpu", label="gpu"))
    assert driver.stopping == ["r1:early"]
