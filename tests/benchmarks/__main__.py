"""Times the real CLI against a default `serve`. See docs/speed.md."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.confinement import confinement
from tests.benchmarks.diffs import diffs
from tests.benchmarks.growth import growth
from tests.benchmarks.iterations import iterations
from tests.benchmarks.live import beside_promptfoo
from tests.benchmarks.live_pages import live_pages
from tests.benchmarks.noise import noise
from tests.benchmarks.pages import pages
from tests.benchmarks.peers import beside_doit
from tests.benchmarks.reviews import reviews
from tests.benchmarks.timing import GENERATOR
from tests.support.servers import Server

BENCHMARKS = {
    "doit": beside_doit,
    "growth": growth,
    "confinement": confinement,
    "reviews": reviews,
    "iterations": iterations,
    "live": beside_promptfoo,
    "live-pages": live_pages,
    "noise": noise,
    "diffs": diffs,
    "pages": pages,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", choices=BENCHMARKS)
parser.add_argument("--artifacts", type=int, default=1000)
options = parser.parse_args()
if not GENERATOR.exists():
    parser.error(f"the workload generator is not at {GENERATOR}")

met = []
with tempfile.TemporaryDirectory() as scratch:
    server = Server(Path(scratch))
    server.program = [Path(sys.executable).with_name("artifactize")]
    try:
        server.start()
        for name in [options.only] if options.only else BENCHMARKS:
            met.append(BENCHMARKS[name](server, Path(scratch, name), options.artifacts))
    finally:
        server.close()
sys.exit(0 if all(met) else "A goal was missed.")
