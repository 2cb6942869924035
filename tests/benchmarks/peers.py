"""One layered project under artifactize, turbo, nx and doit, taking turns."""

import os
import shutil
import sys
import time
from contextlib import ExitStack, closing
from itertools import count
from statistics import median

from tests.benchmarks.isolation import measure_inside
from tests.benchmarks.runners import Artifactize, Doit, Nx, Turbo
from tests.benchmarks.timing import PEERS, SETTLE_SECONDS, Table, peak_mib, run, seconds

ROUNDS, COLD_ROUNDS, FRESH_ROUNDS = 15, 5, 7
HASH_EVERY_FILE = """
import hashlib, os
for folder, folders, names in os.walk("."):
    folders[:] = [name for name in folders if name != ".git"]
    for name in names:
        with open(os.path.join(folder, name), "rb") as file:
            hashlib.sha256(file.read()).digest()
"""


def measure(server, scratch, artifacts):
    ours = Artifactize(scratch, artifacts, server)
    kinds = [Turbo, Nx, Doit] if (PEERS / "nx").exists() else [Doit]
    with ExitStack() as stack:
        runners = [ours, *(stack.enter_context(closing(k(scratch, artifacts))) for k in kinds)]
        time.sleep(SETTLE_SECONDS)
        table, edits = Table(f"{artifacts:,} Artifacts"), count()

        def check(runner, meter, executions=0):
            figure, output = meter(runner, runner.check)
            assert runner.executed(output) == executions, (runner.name, output[-2000:])
            return figure

        def cold(runner, meter):
            runner.forget()
            os.sync()  # Or each would wait for the disk to take what the last one wrote.
            return check(runner, meter, artifacts)

        def status(runner, meter):
            return meter(runner, runner.status)[0]

        def one_edit(runner, meter):
            runner.edit(f"edit {next(edits)}\n")
            return check(runner, meter, 1)

        forgetful = [each for each in runners if each.forget]
        table.row("verify, cold", take_turns(forgetful, cold, COLD_ROUNDS), 1.3, against=["nx"])
        table.row("verify, unchanged", take_turns(runners, check), 1.3)
        table.row("status", take_turns([each for each in runners if each.status], status), 1.3)
        table.row("verify, one edit", take_turns(runners, one_edit), 1.2)
        table.row("a fresh checkout", fresh_checkouts(ours, scratch), 1 / 3)
    return table.is_met and len(kinds) > 1


def take_turns(runners, work, rounds=ROUNDS):
    """By name, the median seconds and the peak memory. That is of one more round, not timed."""

    def timed(runner, command):
        return run(command, runner.folder, runner.env)

    def weighed(runner, command):
        return peak_mib(command, runner.folder, runner.env, runner.residents)

    memory = [work(runner, weighed) for runner in runners]
    times = zip(*([work(runner, timed) for runner in runners] for _ in range(rounds)), strict=True)
    rows = zip(runners, times, memory, strict=True)
    return {runner.name: (median(each), mib) for runner, each, mib in rows}


def fresh_checkouts(ours, scratch):
    """New copies of content that the server has judged, and no stat cache."""
    loop, copy = [sys.executable, "-c", HASH_EVERY_FILE], scratch / "fresh"
    run(["git", "checkout", "--", "."], ours.folder)
    env = ours.env | {"XDG_CACHE_HOME": str(scratch / "fresh-cache")}

    def clone():
        for old in (copy, env["XDG_CACHE_HOME"]):
            shutil.rmtree(old, ignore_errors=True)
        run(["git", "clone", "--quiet", ours.folder, copy], scratch)
        os.sync()

    def one_round():
        clone()
        own = seconds(ours.check, copy, env)
        assert ours.executed("") == 0
        return own, seconds(loop, copy)

    own, bare = map(median, zip(*(one_round() for _ in range(FRESH_ROUNDS)), strict=True))
    clone()
    return {
        ours.name: (own, peak_mib(ours.check, copy, env, ours.residents)[0]),
        "hashing": (bare, peak_mib(loop, copy)[0]),
    }


if __name__ == "__main__":
    measure_inside(measure)
