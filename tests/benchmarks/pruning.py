"""`prune` of a long past and of a tenth of it, while something else writes to the database."""

import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tests.benchmarks.pasts import first_run, rewrite_history
from tests.benchmarks.timing import peak_mib
from tests.support.servers import Server

REQUESTS, DAYS = 1_000_000, 365
REQUESTS_A_FILE = 10
MEMORY_GOAL_MIB, GROWTH_GOAL, WAIT_GOAL_MS = 200, 15, 500
# A quarter of the past made no Receipt, and each file is in a Snapshot that was never verified.
WASTE = """
from runs.retention.actions import set_period
from runs.retention.pruning import erase
from runs.snapshots.actions import ensure_snapshot
from runs.snapshots.blobs import store_blobs
from runs.snapshots.folders import store_folders
from runs.snapshots.models import Reservation, Snapshot
from runs.snapshots.store import Store
from runs.projects.access import Actor
from runs.trees.tree import FILE, Entry, build, digest_of

run = Run.objects.get(pk={run!r})
erase(Receipt.objects.filter(run__in=[f"run-past{{n}}" for n in range(0, 1000, 4)]))
store = Store(run.project_id)
for start in range(0, {files}, 1000):
    texts = {{f"{{n % 50}}/{{n}}": b"%d" % n * 100 for n in range(start, start + 1000)}}
    root, trees = build({{path: Entry(FILE, digest_of(t), len(t)) for path, t in texts.items()}})
    store_blobs(store, texts.values())
    store_folders(store, trees)
    ensure_snapshot(Actor(run.submitter), run.project, root)
for model in (Snapshot, Reservation):
    model.objects.update(created_at=timezone.now() - timedelta(days=99))
set_period(31)
"""


def pruning(server, scratch, artifacts):
    print("\nPruning")
    small, large = (_measure(server, scratch / str(part), artifacts, part) for part in (10, 1))
    seconds, mib, wait_ms = large
    return seconds < GROWTH_GOAL * small[0] and mib < MEMORY_GOAL_MIB and wait_ms < WAIT_GOAL_MS


def _measure(shared, scratch, artifacts, part):
    with closing(Server(scratch / "server")) as server, ThreadPoolExecutor(1) as thread:
        _fill(server, scratch, artifacts, REQUESTS // part)
        began = time.perf_counter()
        work = thread.submit(peak_mib, [*shared.program, "prune", "--json"], scratch, server.env)
        wait_ms = max(_waits(server, work), default=0) * 1000
        seconds, (mib, printed) = time.perf_counter() - began, work.result()
    dropped = json.loads(printed)["dropped"]
    gone = ", ".join(f"{dropped[name]:,} {name}" for name in ("runs", "requests", "blobs"))
    print(f"Of {REQUESTS // part:,} Requests: {gone} in {seconds:.1f} s and {mib:.0f} MiB.")
    print(f"  A writer waited {wait_ms:.0f} ms at most.", flush=True)
    return seconds, mib, wait_ms


def _waits(server, work):
    """For SQLite's one write lock, asked for twenty times a second."""
    file = Path(server.env["ARTIFACTIZE_STATE_DIR"], "artifactize.sqlite3")
    with closing(sqlite3.connect(file, timeout=60, isolation_level=None)) as database:
        while not work.done():
            began = time.perf_counter()
            database.executescript("BEGIN IMMEDIATE; COMMIT")
            yield time.perf_counter() - began
            time.sleep(0.05)


def _fill(server, scratch, artifacts, requests):
    executed = first_run(server, scratch, artifacts)
    rewrite_history(
        server,
        f"lengthen({executed!r}, {requests}, 0, {DAYS})",
        WASTE.format(run=executed, files=requests // REQUESTS_A_FILE),
    )
