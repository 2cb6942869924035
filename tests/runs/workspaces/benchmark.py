"""Time a Pool alone: `python -m tests.runs.workspaces.benchmark`."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

from runs.workspaces.jobs import Control, Job
from tests.runs.workspaces.support import Worker, command

FILES = {f"a{a}/f{f}.txt": f"{a} {f} " * 40 for a in range(1000) for f in range(21)}
THREADS = 2


def measure(title: str, commands: int, max_watches: int) -> None:
    with TemporaryDirectory() as folder, ThreadPoolExecutor(THREADS) as threads:
        worker = Worker(Path(folder), max_watches=max_watches)
        snapshot = worker.store.add(FILES)

        def run(number: int) -> int | None:
            job = Job("shop", snapshot, command("test", "-s", "f0.txt", cwd=f"a{number}"))
            return worker.pool.run(job, Control()).exit_code

        with closing(worker.pool):
            for step, count in (("first sync", THREADS), (f"{commands:,} commands", commands)):
                started, cpu = perf_counter(), process_time()
                assert set(threads.map(run, range(count))) == {0}
                seconds, cpu = perf_counter() - started, process_time() - cpu
                print(f"{title}, {step}: {seconds:.2f} s, with {cpu:.2f} s of the worker's CPU")


if __name__ == "__main__":
    measure("inotify", 1000, sys.maxsize)
    measure("scan", 20, 0)
