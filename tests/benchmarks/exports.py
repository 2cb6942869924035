"""The time and the web process's memory for each export of a large Iteration."""

import re
import time
from pathlib import Path

from tests.runs.trees.support import tar_of
from tests.support.matrices import replays, transcript

MOST_GROWTH, MOST_MIB = 12, 100
VARIANTS = 20
EXPORTS = {
    **{
        f"report, {each}": f"{{}}/report?format={each}"
        for each in ("json", "csv", "markdown", "html")
    },
    "diff, json": "{0}/diff?baseline={0}",
}


def exports(server, scratch, artifacts):
    """Of ten and of a hundred times `artifacts` cells, of which a tenth fail."""
    print(f"\n{'Exports':<34}{'seconds':>9}{'MiB more':>10}{'MiB sent':>10}")
    met = []
    with server.api() as api:
        api.post("projects", json={"name": "exports"}).raise_for_status()
        played = {cells: _played(api, cells) for cells in (10 * artifacts, 100 * artifacts)}
        for name, path in EXPORTS.items():
            (small, _), (large, mib) = (
                _export(server, api, f"{cells:,} cells: {name}", path.format(iteration))
                for cells, iteration in played.items()
            )
            met.append(large <= MOST_GROWTH * small and mib <= MOST_MIB)
    return all(met)


def _played(api, cells):
    logs = {f"{n}.jsonl": transcript("read", session=f"s{n}") for n in range(cells // VARIANTS)}
    variants = [{"id": f"v{n}", "max_tool_calls": n % 10} for n in range(VARIANTS)]
    files = logs | {"m.json": replays(*logs, variants=variants)}
    archive = tar_of({path: text.encode() for path, text in files.items()})
    snapshot = api.post("projects/exports/snapshots", content=archive).json()
    started = api.post("projects/exports/iterations", json={"snapshot": snapshot["snapshot"]})
    iteration = started.raise_for_status().json()["iteration"]
    while api.get(f"iterations/{iteration}?wait=30").json()["status"] == "RUNNING":
        pass
    return iteration


def _export(server, api, name, path):
    process = Path("/proc", str(server.process.pid))
    (process / "clear_refs").write_text("5")  # Resets its peak.
    before, began = _peak_mib(process), time.perf_counter()
    with api.stream("GET", f"iterations/{path}") as answer:
        sent = sum(map(len, answer.raise_for_status().iter_bytes())) / 2**20
    took, grown = time.perf_counter() - began, _peak_mib(process) - before
    print(f"{name:<34}{took:>9.2f}{grown:>10.0f}{sent:>10.1f}", flush=True)
    return took, grown


def _peak_mib(process):
    return int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]) / 1024
