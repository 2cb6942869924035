"""Refusing what is past each limit, and moving a file of 1 GiB, in little memory."""

import hashlib
import os
import shutil
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import psutil

from runs.errors import TooLargeBody
from runs.trees.limits import GIB, MIB
from tests.support.checkouts import Checkout
from tests.support.declarations import artf, command
from tests.support.oversized import OVERSIZED, archive, ask_api, ask_cli, write
from tests.support.servers import Server, eventually

CAP_BYTES = GIB
"""The kernel lets no process have more data, threads' stacks included."""
REFUSAL_SECONDS = 20
REFUSAL_MIB = 512
TRANSFER_MIB = 200


class Gauge:
    """The most memory that any process of the server, or the CLI, has held."""

    def __init__(self, server, scratch):
        self._server, self._cli_peak = server, scratch / "peak"
        server.program = ["/usr/bin/time", "-qf", "%M", "-o", self._cli_peak, *server.program]
        self.met = True

    @contextmanager
    def watching(self, what, most_mib, most_seconds=float("inf")):
        self._cli_peak.write_text("0")
        for process in self._processes():
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Forgets its peak.
        began = time.perf_counter()
        yield
        seconds = time.perf_counter() - began
        web, *others = map(_peak_mib, self._processes())
        peaks = int(self._cli_peak.read_text()) // 1024, web, max(others)
        met = max(peaks) < most_mib and seconds < most_seconds
        self.met &= met
        print(
            f"{what:<34}{seconds:>7.2f} s",
            *(f"{peak:>7}" for peak in peaks),
            "" if met else "MISSED",
        )

    def _processes(self):
        web = psutil.Process(self._server.process.pid)
        return [web, *web.children(recursive=True)]


def _peak_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def limits(server, scratch, artifacts):
    """Each part has a server of its own, since a process keeps some of the memory it has freed."""
    print(f"{'Peak memory in MiB':<43}", *(f"{each:>7}" for each in ("CLI", "web", "worker")))
    met = True
    for part in (_large_file, _refusals):
        folder = scratch / part.__name__
        with closing(own := Server(folder)):
            own.program = ["prlimit", f"--data={CAP_BYTES}", *server.program]
            with own.start().api() as api:
                api.post("projects", json={"name": "limits"}).raise_for_status()
                eventually(lambda own=own: own.worker().num_threads() > 2)
                part(Checkout(own, folder / "checkout", "limits"), api, gauge := Gauge(own, folder))
        shutil.rmtree(folder)
        met &= gauge.met
    return met


def _refusals(checkout, api, gauge):
    watching = partial(gauge.watching, most_mib=REFUSAL_MIB, most_seconds=REFUSAL_SECONDS)
    for limit, make in OVERSIZED.items():
        write(checkout.folder, files := make())
        body = archive(files)
        with watching(f"{limit}, CLI"):
            assert limit in (said := ask_cli(checkout, limit)), said
        with watching(f"{limit}, API"):
            assert limit in (said := ask_api(api, "limits", limit, body)), said
        shutil.rmtree(checkout.folder)
    with watching("body_bytes, API"):
        unannounced = (bytes(MIB) for _ in range(4 * TooLargeBody.LIMIT // MIB))
        assert "body_bytes" in ask_api(api, "limits", "body_bytes", unannounced)


def _large_file(checkout, api, gauge):
    watching = partial(gauge.watching, most_mib=TRANSFER_MIB)
    whole = hashlib.sha256()
    with (checkout.folder / "data").open("wb") as file:
        for _ in range(GIB // MIB):
            file.write(block := os.urandom(MIB))
            whole.update(block)
    digest = whole.hexdigest()
    judge = command("sha256sum", "--check", "sum", profile={"timeout_ms": 120_000})
    checkout.write({"index.artf": artf("data", {"sum": judge}), "sum": f"{digest}  data\n"})
    with watching("1 GiB, uploaded and judged"):
        run = checkout.json("verify", "--all", "--wait")

    def download(spans, pause=0):
        received = hashlib.sha256()
        address = f"projects/limits/snapshots/{run['snapshot']}/files/data"
        for span in spans:
            with api.stream("GET", address, headers=span) as answer:
                answer.raise_for_status()
                for number, block in enumerate(answer.iter_bytes(MIB)):
                    received.update(block)
                    time.sleep(pause if number < 100 else 0)
        assert received.hexdigest() == digest

    step = 100_000_000
    with watching("1 GiB, downloaded whole"):
        download([{}])
    with watching("1 GiB, downloaded by Range"):
        download({"Range": f"bytes={at}-{at + step - 1}"} for at in range(0, GIB, step))
    with watching("1 GiB, to a slow reader"):
        download([{}], pause=0.05)
