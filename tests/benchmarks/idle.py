"""What a default `serve` uses while nothing happens: fresh, just after a Run, and long after."""

import time

from runs.memory import UNUSED_SECONDS
from tests.benchmarks.timing import generate, ours, processes_of
from tests.support.servers import eventually

SETTLE_SECONDS = 8
SECONDS = 10
MOST_PERCENT = 3
MOST_MIB = 300


def idle(server, scratch, artifacts):
    database = "PostgreSQL" if "DATABASE_URL" in server.env else "SQLite"
    print(f"\nThe idle server on {database}: Daphne, the worker and its launchers")
    eventually(lambda: any(server.state.glob("workers/*")))
    is_met = _measure(server, "Fresh")
    ours(server, generate(scratch / "idle", "artf", artifacts), "idle", "verify")
    is_met &= _measure(server, f"After a Run of {artifacts:,} Evals")
    time.sleep(UNUSED_SECONDS + 60)
    return _measure(server, f"{UNUSED_SECONDS // 60 + 1} minutes later") and is_met


def _measure(server, title):
    time.sleep(SETTLE_SECONDS)
    processes = processes_of(server)
    before = _cpu_seconds(processes)
    time.sleep(SECONDS)
    percent = 100 * (_cpu_seconds(processes) - before) / SECONDS
    memory = [each.memory_full_info() for each in processes]
    # Resident sizes count Python and its libraries once for each process. Proportional ones add up.
    mib, resident = [each.pss / 2**20 for each in memory], sum(each.rss for each in memory) / 2**20
    parts = " + ".join(f"{each:.0f}" for each in mib)
    sizes = f"PSS {sum(mib):.0f} MiB ({parts}), RSS {resident:.0f} MiB"
    print(f"{title:<30}{percent:.1f} % of a core, {sizes}", flush=True)
    return percent < MOST_PERCENT and sum(mib) < MOST_MIB


def _cpu_seconds(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)
