"""Large Iterations: playing 10,000 cells, opening their page, and diffing 100,000."""

import time

import httpx

from runs.iterations.audit.documents import json_file
from runs.iterations.reports.report import build_report
from runs.iterations.reports.scoring import judged_row
from tests.benchmarks.timing import seconds
from tests.support.checkouts import Checkout
from tests.support.matrices import FIXTURE, driven, manifest_of, replays, transcript

CELLS, DIFFED_CELLS = 10_000, 100_000
PLAY_GOAL, PAGE_GOAL, DIFF_GOAL = 10, 0.3, 3
TOOLS = "gh_pull_request_get", "gh_pr_checks_list", *(f"read_file_{n}" for n in range(5))


def iterations(server, scratch, artifacts):
    print(f"\n{'Iterations, seconds':<45}{'took':>8}{'goal':>8}")
    met = []
    for variants in (1, 10):
        checkout = _matrix(server, scratch / f"by{variants}", CELLS // variants, variants)
        name = f"{CELLS // variants:,} transcripts by {variants}"
        met.append(_tell(name, _iterate(checkout, "m.json"), PLAY_GOAL))
        met.append(_tell("  its page", _open_page(checkout), PAGE_GOAL))
    checkout.write({"before.json": _summary(limit=1), "after.json": _summary(limit=2)})
    took = _iterate(checkout, "--diff", "before.json", "after.json")
    met.append(_tell(f"diff of two files of {DIFFED_CELLS:,} cells", took, DIFF_GOAL))
    return all(met)


def _matrix(server, folder, scenarios, variants):
    checkout = Checkout(server, folder)
    logs = {f"logs/{n}.jsonl": transcript(*TOOLS, session=f"session-{n}") for n in range(scenarios)}
    limits = [{"id": f"v{n}", "max_tool_calls": len(TOOLS) - n % 2} for n in range(variants)]
    checkout.write({**logs, "m.json": replays(*logs, variants=limits)})
    return checkout


def _summary(limit):
    manifest = manifest_of([f"scenario-{n}" for n in range(DIFFED_CELLS // 10)], "abcdefghij")
    rows = [
        judged_row(
            scenario, variant._replace(max_tool_calls=limit), FIXTURE, driven(tool_calls=n % 4)
        )
        for n, scenario in enumerate(manifest.scenarios)
        for variant in manifest.variants
    ]
    return json_file(build_report(manifest, rows, None))


def _iterate(checkout, *arguments):
    command = [*checkout.server.program, "--project", checkout.project, "iterate", *arguments]
    return seconds(command, checkout.folder, checkout.server.env)


def _open_page(checkout):
    with checkout.server.api() as api:
        [iteration] = api.get(f"projects/{checkout.project}/iterations").json()["items"]
    assert iteration["done"] == CELLS
    with httpx.Client(trust_env=False) as browser:
        browser.get(checkout.server.run("login-link").stdout.strip(), follow_redirects=True)
        started = time.perf_counter()
        browser.get(iteration["url"]).raise_for_status()
        return time.perf_counter() - started


def _tell(name, took, goal):
    print(f"{name:<45}{took:>8.3f}{goal:>8}")
    return took <= goal
