"""The same layered project under artifactize and doit, taking turns."""

import sys
import time
from itertools import count
from pathlib import Path
from statistics import median

from tests.benchmarks.timing import SETTLE_SECONDS, executions_in_last_run, generate, ours, seconds

DOIT = Path(sys.executable).with_name("doit")
ROUNDS = 15
COLD_ROUNDS = 3


def beside_doit(server, scratch, artifacts):
    folder = generate(scratch / "artf", "artf", artifacts)
    peer = generate(scratch / "doit", "doit", artifacts)
    projects, edits = (f"graph{number}" for number in count()), count()
    project = None

    def verify(executions):
        elapsed = ours(server, folder, project, "verify")
        assert executions_in_last_run(server, project) == executions
        return elapsed, seconds([DOIT, "-n", "2", "-P", "thread"], peer)

    def cold():
        nonlocal project
        project = next(projects)
        stat_caches = Path(server.env["XDG_CACHE_HOME"]).rglob("*")
        for memory in [*stat_caches, *peer.glob(".doit.db*")]:
            if memory.is_file():
                memory.unlink()
        return verify(artifacts)

    def status():
        return ours(server, folder, project, "status"), seconds([DOIT, "list", "--all", "-s"], peer)

    def one_edit():
        text = f"edit {next(edits)}\n"
        for root in (folder, peer):
            (root / "parts" / f"p{artifacts - 1:04}" / "f0.txt").write_text(text)
        return verify(1)

    time.sleep(SETTLE_SECONDS)
    print(f"\n{artifacts:,} Artifacts, median seconds    artifactize   doit   times as fast")
    compare("verify, cold", cold, COLD_ROUNDS)
    unchanged = compare("verify, unchanged", lambda: verify(0), ROUNDS)
    compare("status", status, ROUNDS)
    compare("verify, one edit", one_edit, ROUNDS)
    return unchanged >= 1


def compare(name, one_round, rounds):
    own, theirs = map(median, zip(*(one_round() for _ in range(rounds)), strict=True))
    print(f"{name:<35}{own:>11.3f}{theirs:>7.3f}{theirs / own:>16.2f}", flush=True)
    return theirs / own
