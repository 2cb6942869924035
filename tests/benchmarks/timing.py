import subprocess
import sys
import time
from pathlib import Path

GENERATOR = Path(__file__).parents[3] / "shared" / "bench" / "make_graph_project.py"
SETTLE_SECONDS = 2.5
"""A stat cache rightly distrusts files younger than this."""


def generate(folder, runner, artifacts, *options):
    arguments = folder, "--for", runner, "--artifacts", str(artifacts), *options
    subprocess.run([sys.executable, GENERATOR, *arguments], check=True)
    return folder


def seconds(command, folder, env=None):
    """Of a whole process, which must succeed."""
    started = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False)
    elapsed = time.perf_counter() - started
    assert done.returncode == 0, (done.stdout[-2000:], done.stderr[-2000:])
    return elapsed


def ours(server, folder, project, command):
    return seconds([*server.program, "--project", project, command, "--all"], folder, server.env)


def executions_in_last_run(server, project):
    with server.api() as api:
        return api.get(f"projects/{project}/runs").json()["items"][0]["executions_started"]
