"""How well three workers fill one provider's limit, and who makes the calls."""

import time
from contextlib import closing

from tests.support.fleet import Fleet
from tests.support.matrices import cases

LIMIT, CALL_SECONDS, GOAL = 24, 0.5, 0.75


def spreading(server, scratch, artifacts):
    """On hosts of its own. `artifacts` calls each for an Iteration and for a Convergence."""
    print(f"\nThree workers, {LIMIT} calls at once, {artifacts:,} calls of {CALL_SECONDS} s")
    print(f"{'':<14}{'seconds':>8}{'of limit':>10}{'peak':>6}{'twice':>7}  by worker")
    texts = [f"case {number}" for number in range(artifacts)]
    with closing(Fleet(scratch, workers=3, seconds=CALL_SECONDS)) as fleet:
        fleet.start()
        panel = {"items": texts, "model": "fake/fake-1", "max_calls": artifacts}
        starts = {
            "Iteration": lambda: fleet.submit("iteration", cases(*texts, concurrency=256)),
            "Convergence": lambda: fleet.post("convergence", **panel),
        }
        return all([_measure(fleet, *each) for each in starts.items()])  # noqa: C419


def _measure(fleet, name, start):
    fleet.limit_to(LIMIT)
    began = time.perf_counter()
    assert fleet.ended(start())["status"] in ("PASSED", "JUDGED")
    took, callers = time.perf_counter() - began, fleet.callers()
    used = callers.total() * CALL_SECONDS / LIMIT / took
    figures = f"{took:>8.1f}{used:>10.0%}{fleet.peak:>6}{fleet.repeated():>7}"
    print(f"{name:<14}{figures}  {sorted(callers.values())}", flush=True)
    return used >= GOAL and (fleet.peak, fleet.repeated(), len(callers)) == (LIMIT, 0, 3)
