import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

GENERATOR = Path(__file__).parents[3] / "shared" / "bench" / "make_graph_project.py"
PEERS = Path(sys.prefix, "peers", "node_modules")
SETTLE_SECONDS = 2.5
"""A stat cache rightly distrusts files younger than this."""


def generate(folder, runner, artifacts, *options):
    arguments = folder, "--for", runner, "--artifacts", str(artifacts), *options
    subprocess.run([sys.executable, GENERATOR, *arguments], check=True)
    return folder


def run(command, folder, env=None):
    """The seconds and the output of a whole process, which must succeed."""
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    elapsed = time.perf_counter() - started
    assert done.returncode == 0, (done.stdout[-2000:], done.stderr[-2000:])
    return elapsed, done.stdout.decode(errors="replace")


def seconds(command, folder, env=None):
    return run(command, folder, env)[0]


def peak_mib(command, folder, env=None, residents=list):
    """The most that a command, all it starts and `residents()` held at once, and its output."""
    own, peak = psutil.Process(), 0
    others = set(own.children(recursive=True))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, command, folder, env)
        while not running.done():
            held = 0
            for process in {*own.children(recursive=True)} - others | {*residents()}:
                with suppress(psutil.NoSuchProcess):
                    held += process.memory_info().rss
            peak = max(peak, held)
            time.sleep(0.005)
    return peak / 2**20, running.result()[1]


def processes_of(server):
    web = psutil.Process(server.process.pid)
    return [web, *web.children(recursive=True)]


class Table:
    """Rows of our figures beside the peers'. It remembers whether every goal was met."""

    def __init__(self, title):
        self.is_met = True
        print(f"\n{title}: median seconds, and peak MiB with servers and daemons")

    def row(self, title, figures, goal, against=None):
        """`figures` has seconds and MiB by name, ours first. The ratio is to the fastest peer."""
        (own, _), *_ = figures.values()
        peers = [name for name in list(figures)[1:] if against is None or name in against]
        cells = (f"{name} {time:.3f} s {mib:.0f} MiB" for name, (time, mib) in figures.items())
        print(f"{title:<27}{' | '.join(cells)}")
        if peer := min(peers, key=figures.get, default=None):
            ratio = figures[peer][0] / own
            print(
                f"{'':<27}{ratio:.2f} times as fast as {peer}; the goal is {goal:.2g}", flush=True
            )
        self.is_met &= bool(peer) and ratio >= goal


def ours(server, folder, project, command):
    return seconds([*server.program, "--project", project, command, "--all"], folder, server.env)


def executions_in_last_run(server, project):
    with server.api() as api:
        return api.get(f"projects/{project}/runs").json()["items"][0]["executions_started"]
