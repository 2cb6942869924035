"""Times the real CLI against a default `serve`. See docs/performance.md."""

import argparse
import sys
from importlib import import_module

from tests.benchmarks.isolation import default_server, isolated
from tests.benchmarks.timing import GENERATOR

# Each names a module. One that runs alone has a function of the same name.
BESIDE_PEERS = ["peers", "live"]
ALONE = [
    *("idle", "growth", "shapes", "confinement", "reviews", "pages", "diffs", "year"),
    *("iterations", "live-pages", "exports", "noise"),
    *("workers", "spreading", "pooling", "crowd", "limits", "backups", "pruning"),
]
PARTS = BESIDE_PEERS + ALONE

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=PARTS, nargs="+", default=BESIDE_PEERS)
parser.add_argument("--all", dest="only", action="store_const", const=PARTS)
parser.add_argument("--artifacts", type=int, default=1000)
options = parser.parse_args()
if not GENERATOR.exists():
    parser.error(f"the workload generator is not at {GENERATOR}")


def meets_its_goals(part):
    name = part.replace("-", "_")
    module = f"tests.benchmarks.{name}"
    if part in BESIDE_PEERS:
        return isolated(module, options.artifacts)
    with default_server() as (server, scratch):
        return getattr(import_module(module), name)(server, scratch, options.artifacts)


if missed := [part for part in options.only if not meets_its_goals(part)]:
    sys.exit(f"A goal was missed in: {', '.join(missed)}.")
