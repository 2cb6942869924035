"""One matrix of live cells under `iterate` and promptfoo, taking turns."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from itertools import count
from statistics import median

import httpx

from tests.benchmarks.isolation import measure_inside
from tests.benchmarks.timing import GENERATOR, Table, peak_mib, processes_of, run

BENCH = GENERATOR.parent
PORT, AT_ONCE, VARIANTS, ROUNDS = 19399, 32, 4, 5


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
    version = subprocess.run("promptfoo --version", shell=True, capture_output=True, check=False)
    if version.returncode:
        print(f"\nLive cells were not measured. promptfoo says: {version.stderr.decode()[-500:]}")
        return False
    write_matrix(folder, cells)
    where = "--protocol", "openai-chat", "--base-url", f"http://127.0.0.1:{PORT}/v1"
    server.run("provider", "add", "mock", *where, "--max-concurrent", AT_ONCE).check_returncode()
    names, name = (f"matrix{number}" for number in count()), None

    def both(cold, meter):
        nonlocal name
        name, calls = (next(names), cells) if cold else (name, 0)
        ours = [*server.program, "--project", name, "iterate", "matrix.json"]
        theirs = ["promptfoo", "eval", "-j", str(AT_ONCE), "--no-table", "--no-progress-bar"]
        # One database, as its users have, and a new cache for each cold round.
        homes = {"PROMPTFOO_CONFIG_DIR": folder / "home", "PROMPTFOO_CACHE_PATH": folder / name}
        for command, env in ((ours, server.env), (theirs, os.environ | homes)):
            yield meter(command, folder, env)[0]
            stats = httpx.get(f"http://127.0.0.1:{PORT}/stats", trust_env=False).json()
            assert (stats["requests"], stats["peak_in_flight"] <= AT_ONCE) == (calls, True), stats

    def weighed(command, folder, env):
        residents = partial(processes_of, server) if env is server.env else list
        return peak_mib(command, folder, env, residents)

    table = Table(f"{cells:,} live cells")
    for title, latency_ms, cold, goal in (
        ("an instant model", 0, True, 3),
        ("a model that takes 100 ms", 100, True, 2),
        ("every cell reused", 0, False, 6),
    ):
        with mock_model(latency_ms):
            memory = list(both(cold, weighed))
            times = map(median, zip(*(list(both(cold, run)) for _ in range(ROUNDS)), strict=True))
        figures = zip(times, memory, strict=True)
        table.row(title, dict(zip(("artifactize", "promptfoo"), figures, strict=True)), goal)
    return table.is_met


if __name__ == "__main__":
    measure_inside(measure)
