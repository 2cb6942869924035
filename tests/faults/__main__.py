"""Inflicts faults on a cluster under load, and prints a record. See docs/reliability.md."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.faults.trial import trial

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--faults", type=int, default=100)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the cluster is closed.

began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="artifactize-faults-"))
say = partial(print, flush=True)
with trial(folder, options.faults, options.seed, say) as (cluster, faults, ledger, checks):
    problems = checks.problems()
    [(receipts, restarted)] = cluster.query(
        "SELECT (SELECT count(*) FROM runs_receipt), count(*) FROM runs_execution WHERE deaths > 0"
    )
    record = {
        **dict(sorted(faults.done.items())),
        "Runs accepted": len(ledger.runs),
        "Runs followed by the CLI": len(ledger.exits),
        **dict(sorted(checks.ends.items())),
        "sign-offs acknowledged": len(ledger.signoffs),
        "Receipts": receipts,
        "Executions that lost a worker": restarted,
        **{
            f"HTTP answers, {kind}": ledger.answers[kind]
            for kind in sorted(ledger.answers, key=str)
        },
        "problems": len(problems),
    }
    print(f"\n{options.faults} faults, seed {options.seed}, {time.monotonic() - began:.0f} s")
    print(*(f"{count:>7,}  {name}" for name, count in record.items()), *problems, sep="\n")
if problems:
    sys.exit(f"The logs are in {folder}.")
shutil.rmtree(folder)
