"""Workloads whose cost per event must not grow. Run as a module, it times them."""

import time
from collections import deque
from itertools import count

from runs.scheduling.machine import events
from runs.scheduling.machine.decisions import ExecutionUpdate, RunUpdate
from runs.scheduling.machine.events import Obligation, Result, RunOpened
from runs.scheduling.machine.scheduler import Scheduler
from runs.states import Kind, Verdict


def _run(name, size, gates=lambda _: [], mutex=lambda _: (), provider=None, **options):
    obligations = [
        Obligation(f"a{n:05}/e", f"{name}:{n}", work=f"k{n}", mutex=mutex(n), provider=provider)
        for n in range(size)
    ]
    return RunOpened(name, "shop", name, 0, obligations, list(map(gates, range(size))), **options)


def _behind_waiting_runs(size):
    """Half have ended YELLOW and half are in their grace; all have run a command."""
    runs = []
    for n in range(size):
        check = Obligation("a/check", f"w{n}:check", work=f"check{n}")
        sign = Obligation("a/sign", f"w{n}:sign", kind=Kind.HUMAN, work=f"sign{n % 10}")
        runs.append(
            RunOpened(f"w{n}", "shop", f"l{n % 50}", n, [check, sign], [[], [0]], idle_grace=n % 2)
        )
    return runs, [_run("r", 500, speculate=True)]


def _chain(n):
    return [n - 1] if n else []


_RIVALS = [("db",), ("gpu",), ("db", "gpu")]

# Each gives the Runs that set the scene, and the Runs that are measured.
WORKLOADS = {
    "independent evals": lambda size: ([], [_run("r", size)]),
    "a chain": lambda size: ([], [_run("r", size, _chain)]),
    "a speculative chain": lambda size: ([], [_run("r", size, _chain, speculate=True)]),
    "20 identical Runs": lambda size: ([], [_run(f"r{n}", size) for n in range(20)]),
    "reviews with no limit": lambda size: ([], [_run("r", size, provider="p", speculate=True)]),
    "two mutexes, alone and together": lambda size: (
        [],
        [_run("r", size, mutex=lambda n: _RIVALS[2 if n < size / 3 and n > 1 else n % 2])],
    ),
    "tags below a busy ancestor": lambda size: (
        [],
        [_run("r", size, mutex=lambda n: ("db",) if n < size / 2 else (f"db:{n}",))],
    ),
    "500 evals beside Runs that wait for people": _behind_waiting_runs,
}


class Workload:
    def __init__(self, name, size):
        ids = map(str, count())
        self._scheduler = Scheduler(lambda: next(ids), lambda trace, request: True)
        self._scheduler.apply([events.WorkerJoined("worker", 8)])
        scene, self._measured = WORKLOADS[name](size)
        for run in scene:
            self._complete([run])

    def run(self):
        """Returns the number of batches, each of which ends one attempt."""
        batches, statuses = self._complete(self._measured)
        assert [statuses[run.run] for run in self._measured] == ["GREEN"] * len(self._measured)
        return batches

    def _complete(self, runs):
        pending, statuses, batches = deque([runs]), {}, 0
        while pending:
            batches += 1
            for decision in self._scheduler.apply([*pending.popleft(), events.Tick(0)]):
                if isinstance(decision, RunUpdate):
                    statuses[decision.run] = decision.status
                elif isinstance(decision, ExecutionUpdate) and decision.state == "RUNNING":
                    passed = Result(Verdict.GREEN)
                    pending.append(
                        [events.AttemptEnded(decision.execution, decision.attempt, passed)]
                    )
        return batches, statuses


def _microseconds_per_event(name, size):
    workload = Workload(name, size)
    start = time.process_time()
    batches = workload.run()
    return (time.process_time() - start) / batches * 1e6


if __name__ == "__main__":
    for name in WORKLOADS:
        costs = [
            f"{size:,}: {_microseconds_per_event(name, size):.0f} µs" for size in (1000, 10000)
        ]
        print(name, *costs, sep="\t", flush=True)
