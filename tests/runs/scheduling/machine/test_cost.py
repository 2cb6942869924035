import sys

import pytest

from tests.runs.scheduling.machine.driver import RED, Driver, command
from tests.runs.scheduling.machine.workloads import WORKLOADS, Workload


def calls_per_event(name, size):
    """Calls stand in for time, which a busy machine distorts."""
    workload, calls = Workload(name, size), 0

    def count_call(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count_call)
    try:
        batches = workload.run()
    finally:
        sys.setprofile(None)
    return calls / batches


@pytest.mark.parametrize("name", WORKLOADS)
def test_the_cost_of_an_event_does_not_grow(name):
    assert calls_per_event(name, 500) < 1.2 * calls_per_event(name, 100)


def test_red_reaches_the_end_of_a_chain_5000_deep():
    driver = Driver()
    driver.submit(command("e0"), *(command(f"e{n + 1}", f"e{n}") for n in range(5000)))
    driver.finish("r1:e0", RED)
    assert (driver.status("r1:e5000"), driver.status("r1")) == ("BLOCKED", "RED")
