"""Many clients submitting and many reviewers signing at once. DATABASE_URL picks the database."""

import statistics
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from secrets import token_hex

import httpx

from tests.support.declarations import artf, command, signoff
from tests.support.oversized import archive

CLIENTS = REVIEWERS = 50
SECONDS = 60
IDLE_SECONDS = 1


class Crowd:
    """Each client asks again as soon as its Run ends, and each reviewer takes the next at once."""

    def __init__(self, server):
        self.server, self.project = server, f"crowd-{token_hex(3)}"
        self.latencies, self.faults = defaultdict(list), []
        self.runs, self.signed = {}, []

    def gather(self, clients, reviewers, seconds):
        with self.server.api() as api:
            api.post("projects", json={"name": self.project}).raise_for_status()
            limits = {"signoff_idle_grace_seconds": 0}
            api.patch(f"projects/{self.project}/limits", json=limits).raise_for_status()
        people = [(self._submit, None)] * clients
        people += [(self._sign, token) for token in self.server.signers(reviewers)]
        logged = len(self.server.output.read_text())
        self._deadline = time.monotonic() + seconds
        with ThreadPoolExecutor(len(people)) as threads:
            list(threads.map(self._live, people))
        log = self.server.output.read_text()[logged:].splitlines()
        self.faults += [line for line in log if "is locked" in line or "Traceback" in line]
        return self

    def _live(self, person):
        deed, token = person
        with self.server.api(token) as api:
            while time.monotonic() < self._deadline:
                try:
                    deed(api)
                except httpx.HTTPError as error:
                    self.faults.append(str(error).splitlines()[0])

    def _call(self, name, send, path, **options):
        began = time.perf_counter()
        answer = send(path, **options).raise_for_status()
        self.latencies[name].append(time.perf_counter() - began)
        return answer.json()

    def _submit(self, api):
        evals = {"built": command("test", "-s", "page.md"), "tone": signoff()}
        body = archive({"guide/index.artf": artf("guide", evals), "guide/page.md": token_hex()})
        within = f"projects/{self.project}"
        snapshot = self._call("upload", api.post, f"{within}/snapshots", content=body)["snapshot"]
        run = self._call("submit a Run", api.post, f"{within}/runs", json={"snapshot": snapshot})
        ended = self._call("await its end", api.get, f"runs/{run['run']}?wait=100")
        self.runs[run["run"]] = ended["status"]

    def _sign(self, api):
        claimed = self._call("claim the next", api.post, f"queue/next?project={self.project}")
        if not claimed["review"]:
            time.sleep(IDLE_SECONDS)
            return
        [member] = claimed["review"]["members"]
        path = f"requests/{member['request']}/submit"
        self._call("sign", api.post, path, json={"verdict": "GREEN"})
        self.signed.append(member["request"])


def crowd(server, scratch, artifacts):
    began = time.monotonic()
    done = Crowd(server).gather(CLIENTS, REVIEWERS, SECONDS)
    seconds, calls = time.monotonic() - began, sum(map(len, done.latencies.values()))
    database = "PostgreSQL" if "DATABASE_URL" in server.env else "SQLite"
    print(f"{CLIENTS} clients and {REVIEWERS} reviewers on {database}, for {seconds:.0f} s")
    for name, count in ("Runs", len(done.runs)), ("sign-offs", len(done.signed)), ("calls", calls):
        print(f"  {name:<16}{count:>7,}{count / seconds:>8.1f} a second")
    for name, taken in done.latencies.items():
        cuts = statistics.quantiles(taken * 2, n=100, method="inclusive")
        print(
            f"  {name:<16} median {cuts[49]:.2f} s, 95% {cuts[94]:.2f} s, most {max(taken):.2f} s"
        )
    print(f"  Runs ended {dict(Counter(done.runs.values()))}; faults: {len(done.faults)}")
    for fault, count in Counter(done.faults).most_common(5):
        print(f"  {count} times: {fault}")
    return not done.faults and set(done.runs.values()) <= {"GREEN", "YELLOW"} and bool(done.signed)
