"""What the pool of PostgreSQL connections saves on a small API request."""

import time
from contextlib import closing, suppress
from statistics import median

import psutil

from tests.support.cluster import Cluster
from tests.support.postgres import Postgres

REQUESTS = 300


def pooling(server, scratch, artifacts):
    figures = {}
    with closing(Cluster(scratch / "pooling", postgres=Postgres())) as cluster:
        for size in ("0", "16"):
            cluster.webs.append(web := cluster.host(f"pool-of-{size}"))
            web.env["ARTIFACTIZE_POOL_SIZE"] = size
            web.launch("serve", "--no-worker")
            figures[size] = _measure(web.await_ready(), cluster.postgres)
            web.stop()
    print("Pool  median ms  web CPU ms  PostgreSQL CPU ms")
    for size, (elapsed, in_web, in_database) in figures.items():
        print(f"{size:>4}  {elapsed:9.1f}  {in_web:10.1f}  {in_database:17.1f}")
    return figures["16"][0] < figures["0"][0]


def _measure(web, postgres):
    def ask():
        started = time.perf_counter()
        api.get("projects").raise_for_status()
        return time.perf_counter() - started

    with web.api() as api:
        ask()
        before = [_cpu_seconds(each.process.pid) for each in (web, postgres)]
        elapsed = median(ask() for _ in range(REQUESTS))
        after = [_cpu_seconds(each.process.pid) for each in (web, postgres)]
    return 1000 * elapsed, *(1000 * (b - a) / REQUESTS for a, b in zip(before, after, strict=True))


def _cpu_seconds(pid):
    """With its children, those that have ended too."""
    parent, seconds = psutil.Process(pid), 0
    for process in [parent, *parent.children()]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds
