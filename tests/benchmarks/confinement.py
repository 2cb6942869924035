"""What confinement and tracing add to a command: `python -m tests.benchmarks.confinement`."""

import os
import shutil
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from runs.workspaces.confinement.policy import Confinement, confinement_available
from runs.workspaces.jobs import Control, Job
from runs.workspaces.reads import Reads
from tests.runs.workspaces.support import Worker, command

GOAL_MS = 1
POLICIES = {
    "traced": None,
    "traced and confined": Confinement(),
    "the same, with a closed port": Confinement(closed_ports=(5432,)),
}


def confinement(_server, scratch, artifacts):
    """The baseline has no workspace at all, so the launcher's own cost counts against the goal."""
    if not (availability := confinement_available()):
        print(f"\nConfinement is unavailable, because {availability.reason}.")
        return False
    files = {f"a{a}/f{f}.txt": f"{a} {f}\n" for a in range(artifacts) for f in range(20)}
    with ExitStack() as stack:
        ways = {}
        for name, policy in POLICIES.items():
            worker = Worker(scratch, confinement=policy)
            stack.enter_context(closing(worker.pool))
            tree = worker.tree(files)
            ways[name] = _through(worker, worker.store.add(files))
        ways = {"a bare process": _bare(tree), **ways}
        times = {name: [] for name in ways}
        for number in range(artifacts):  # In turns, so that other load hits all alike.
            for name, run in ways.items():
                started = perf_counter()
                run(f"a{number}/f0.txt")
                times[name].append((perf_counter() - started) * 1000)

    print(f"\n`grep` of one file among {len(files):,}, median of {artifacts:,}, milliseconds")
    bare = median(times["a bare process"])
    for name, each in times.items():
        print(f"{name:<35}{median(each):>11.3f}{median(each) - bare:>+11.3f}")
    return all(median(each) - bare < GOAL_MS for each in times.values())


def _through(worker, snapshot):
    def run(path):
        ending = worker.pool.run(Job("shop", snapshot, command("grep", "-q", "0", path)), Control())
        assert (ending.exit_code, ending.reads) == (0, Reads(frozenset([path])))

    return run


def _bare(tree):
    grep = shutil.which("grep")

    def run(path):
        pid = os.posix_spawn(grep, ["grep", "-q", "0", f"{tree}/{path}"], {"LANG": "C.UTF-8"})
        assert os.waitpid(pid, 0)[1] == 0

    return run


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        sys.exit(0 if confinement(None, Path(folder), 1000) else "The goal was missed.")
