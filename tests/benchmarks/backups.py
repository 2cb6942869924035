"""`backup` and `restore` of a long past and a large file, and of a tenth of both."""

import json
import time
from contextlib import closing

from tests.benchmarks.pasts import first_run, rewrite_history
from tests.benchmarks.timing import peak_mib
from tests.support.servers import Server

ROWS, FILE_MIB = 1_000_000, 1024
ROWS_A_RECEIPT = 3
MEMORY_GOAL_MIB, GROWTH_GOAL = 200, 12
LARGE_FILE = """
import os
from runs.snapshots.blobs import store_blobs
from runs.snapshots.store import Store
from runs.trees.limits import MIB, PIECE_BYTES
for _ in range({mib} * MIB // PIECE_BYTES):
    store_blobs(Store(Run.objects.get(pk={run!r}).project_id), [os.urandom(PIECE_BYTES)])
"""


def backups(server, scratch, artifacts):
    print("\nBackups")
    small, large = (_measure(server, scratch / str(part), artifacts, part) for part in (10, 1))
    return all(
        mib < MEMORY_GOAL_MIB and seconds < GROWTH_GOAL * small[name][0]
        for name, (seconds, mib) in large.items()
    )


def _measure(shared, scratch, artifacts, part):
    file, figures = scratch / "backup", {}
    with (
        closing(Server(scratch / "original")) as original,
        closing(Server(scratch / "copy", migrated=False)) as copy,
    ):
        _fill(original, scratch, artifacts, part)
        for name, place in (("backup", original), ("restore", copy)):
            began = time.perf_counter()
            mib, printed = peak_mib([*shared.program, name, file, "--json"], scratch, place.env)
            figures[name] = seconds, _ = time.perf_counter() - began, mib
            told = json.loads(printed)
            size = f"{told['rows']:,} rows, {told['bytes'] / 2**20:,.0f} MiB"
            print(f"{name:<9}{size:<30}{seconds:6.1f} s{mib:6.0f} MiB of memory", flush=True)
    return figures


def _fill(server, scratch, artifacts, part):
    executed = first_run(server, scratch, artifacts)
    rewrite_history(
        server,
        f"lengthen({executed!r}, {ROWS // ROWS_A_RECEIPT // part}, 0)",
        LARGE_FILE.format(mib=FILE_MIB // part, run=executed),
    )
    server.start()
