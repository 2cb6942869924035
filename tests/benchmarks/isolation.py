"""Peers run in a network namespace that has only loopback: one calls home with telemetry off."""

import os
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from tests.benchmarks.timing import GENERATOR, PEERS
from tests.support.servers import Server

_ENTER = '. "$0" && ip link set lo up && exec "$@"'


def isolated(module, size):
    """Run a module that calls `measure_inside`. Its server is on SQLite, which needs no network."""
    settings = GENERATOR.with_name("peers.env")
    command = ["unshare", "--map-root-user", "--net", "sh", "-c", _ENTER, settings]
    env = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    env["PATH"] = f"{PEERS / '.bin'}:{env['PATH']}"
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    command += [sys.executable, "-m", module, str(size)]
    return subprocess.run(command, env=env, check=False).returncode == 0


def measure_inside(measure):
    with default_server() as (server, scratch):
        sys.exit(not measure(server, scratch, int(sys.argv[1])))


@contextmanager
def default_server():
    """With a folder for the workload."""
    with tempfile.TemporaryDirectory() as folder, closing(Server(Path(folder))) as server:
        server.program = [Path(sys.executable).with_name("artifactize")]
        server.grants = ()
        yield server.start(), Path(folder, "work")
