"""One matrix of live cells under `iterate` and promptfoo, taking turns.

It runs in a network namespace that has only loopback, because promptfoo calls home even with
telemetry off. `promptfoo`, and a Node that suits it, must be on PATH.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import median

import httpx

from tests.benchmarks.timing import GENERATOR, seconds
from tests.support.servers import Server

BENCH = GENERATOR.parent
PORT, AT_ONCE, VARIANTS, ROUNDS = 19399, 32, 4, 5
_ISOLATED = '. "$0" && ip link set lo up && exec "$@"'


def beside_promptfoo(server, scratch, cells):
    """With a server of its own, inside the namespace."""
    if not shutil.which("promptfoo"):
        print("\nLive Iterations were not measured: promptfoo is not on PATH.")
        return False
    isolated = "unshare", "--map-root-user", "--net", "sh", "-c", _ISOLATED, BENCH / "peers.env"
    command = [*isolated, sys.executable, "-m", __name__, str(cells)]
    environment = {name: value for name, value in os.environ.items() if name != "DATABASE_URL"}
    return subprocess.run(command, env=environment, check=False).returncode == 0


@contextmanager
def mock_model(latency_ms):
    options = "--port", str(PORT), "--latency-ms", str(latency_ms)
    command = [sys.executable, BENCH / "mock_model.py", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as model:
        try:
            assert model.stdout.readline()
            yield
        finally:
            model.terminate()


def write_matrix(folder, cells):
    """promptfoo's configuration, and the same as a manifest."""
    shape = "--scenarios", str(cells // VARIANTS), "--variants", str(VARIANTS), "--port", str(PORT)
    generator = sys.executable, BENCH / "make_matrix.py"
    subprocess.run([*generator, folder, "--for", "promptfoo", *shape], check=True)
    config = json.loads((folder / "promptfooconfig.json").read_text())
    rows = (json.dumps(test["vars"]) + "\n" for test in config["tests"])
    (folder / "cases.jsonl").write_text("".join(rows))
    expect = [{each["type"]: each["value"]} for each in config["defaultTest"]["assert"]]
    manifest = {
        "concurrency": AT_ONCE,
        "datasets": [{"path": "cases.jsonl", "expect": expect}],
        "variants": [
            {"id": f"v{number}", "model_route": "mock/mock", "prompt": prompt}
            for number, prompt in enumerate(config["prompts"])
        ],
    }
    (folder / "matrix.json").write_text(json.dumps(manifest))


def measure(server, folder, cells):
    write_matrix(folder, cells)
    where = "--protocol", "openai-chat", "--base-url", f"http://127.0.0.1:{PORT}/v1"
    server.run("provider", "add", "mock", *where, "--max-concurrent", AT_ONCE).check_returncode()
    names, name = (f"matrix{number}" for number in count()), None

    def timed(command, env, calls):
        elapsed = seconds(command, folder, env)
        stats = httpx.get(f"http://127.0.0.1:{PORT}/stats", trust_env=False).json()
        assert (stats["requests"], stats["peak_in_flight"] <= AT_ONCE) == (calls, True), stats
        return elapsed

    def both(cold):
        nonlocal name
        name, calls = (next(names), cells) if cold else (name, 0)
        ours = [*server.program, "--project", name, "iterate", "matrix.json"]
        theirs = ["promptfoo", "eval", "-j", str(AT_ONCE), "--no-table", "--no-progress-bar"]
        # One database, as its users have, and a new cache for each cold round.
        homes = {"PROMPTFOO_CONFIG_DIR": folder / "home", "PROMPTFOO_CACHE_PATH": folder / name}
        return timed(ours, server.env, calls), timed(theirs, os.environ | homes, calls)

    print(f"\n{cells:,} live cells, median seconds   artifactize  promptfoo  times as fast  goal")
    met = []
    for title, latency_ms, cold, goal in (
        ("an instant model", 0, True, 3),
        ("a model that takes 100 ms", 100, True, 2),
        ("every cell reused", 0, False, 6),
    ):
        with mock_model(latency_ms):
            own, theirs = map(median, zip(*(both(cold) for _ in range(ROUNDS)), strict=True))
        print(f"{title:<35}{own:>11.3f}{theirs:>11.3f}{theirs / own:>15.2f}{goal:>6}", flush=True)
        met.append(theirs / own >= goal)
    return all(met)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        own_server = Server(Path(scratch))
        own_server.program = [Path(sys.executable).with_name("artifactize")]
        try:
            sys.exit(not measure(own_server.start(), Path(scratch, "matrix"), int(sys.argv[1])))
        finally:
            own_server.close()
