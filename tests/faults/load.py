"""Clients that keep a cluster busy, and note all that it acknowledges."""

import io
import json
import random
import threading
import time
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex

import httpx

from tests.faults.samples import sample
from tests.support.checkouts import Checkout
from tests.support.matrices import replays, transcript
from tests.support.servers import PATIENCE

PROJECT = "shop"
SUBMITTERS = REVIEWERS = 3
VERSION_SECONDS = 1
ITEMS = ["BUG", "NOISE", "Fine."]
"""A truthful panel leaves one survivor."""
REPLAYS = {"PASSED": transcript("read_checks"), "FAILED": transcript("merge_pull_request")}


@dataclass
class Ledger:
    runs: dict = field(default_factory=dict)
    """The truth of each accepted Run."""
    signoffs: dict = field(default_factory=dict)
    """The verdict of each acknowledged answer, by its comment."""
    convergences: list = field(default_factory=list)
    iterations: dict = field(default_factory=dict)
    """The right outcomes of its cells."""
    exits: dict = field(default_factory=dict)
    """Of the CLI, by Run."""
    answers: Counter = field(default_factory=Counter)
    problems: list = field(default_factory=list)


class Load:
    def __init__(self, cluster, seed):
        self.ledger = Ledger()
        self._cluster, self._seed, self._began = cluster, seed, time.monotonic()
        self._token = cluster.webs[0].token
        self._http = httpx.Client(timeout=PATIENCE, trust_env=False, verify=False)
        self._stopping = threading.Event()
        self.call("POST", "projects", json={"name": PROJECT})
        self.call("PATCH", f"projects/{PROJECT}/limits", json={"signoff_idle_grace_seconds": 1})

    def __enter__(self):
        signers = self._cluster.webs[0].signers(REVIEWERS)
        habits = [
            *[(self._submit, 0.3)] * SUBMITTERS,
            *((partial(self._review, token), 0.5) for token in signers),
            (self._verify, 1),
            (self._converge, 5),
            (self._iterate, 5),
        ]
        self._threads = ThreadPoolExecutor(len(habits))
        self._clients = [self._threads.submit(self._repeat, *each) for each in enumerate(habits)]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._threads.shutdown()
        self.ledger.problems += [
            f"A client failed: {each.exception()!r}" for each in self._clients if each.exception()
        ]

    def call(self, method, path, token=None, refusable=False, **options):
        """As through a load balancer, and again until it is answered. None if it is refused."""
        headers = {"Authorization": f"Bearer {token or self._token}"}
        deadline = time.monotonic() + 2 * PATIENCE
        while time.monotonic() < deadline:
            url = f"{random.choice(self._cluster.webs).url}/api/v1/{path}"
            try:
                answer = self._http.request(method, url, headers=headers, **options)
            except httpx.TransportError:
                self.ledger.answers["none"] += 1
            else:
                self.ledger.answers[answer.status_code] += 1
                if answer.status_code < 500:
                    assert answer.is_success or (refusable and answer.status_code == 409), (
                        f"{method} {path}: {answer.text}"
                    )
                    return answer.json() if answer.is_success else None
                if answer.status_code != 503 or "Retry-After" not in answer.headers:
                    self.ledger.problems.append(f"{method} {path} got {answer.text[:200]}")
            time.sleep(0.25)
        raise TimeoutError(f"{method} {path} was never answered.")

    def _repeat(self, number, habit):
        (deed, rest), chance = habit, random.Random(f"{self._seed} {number}")
        deed(chance)
        while not self._stopping.wait(chance.uniform(0, 2 * rest)):
            deed(chance)

    def _sample(self, chance, **options):
        age = 1000 * self._seed + int((time.monotonic() - self._began) / VERSION_SECONDS)
        return sample(chance, age, self._cluster.outside, **options)

    def _upload(self, files):
        with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
        uploaded = self.call("POST", f"projects/{PROJECT}/snapshots", content=body.getvalue())
        return {"snapshot": uploaded["snapshot"]}

    def _submit(self, chance):
        files, truth = self._sample(chance)
        options = {"request_key": token_hex(), "speculate": chance.random() < 0.3}
        run = self.call("POST", f"projects/{PROJECT}/runs", json=self._upload(files) | options)
        self.ledger.runs[run["run"]] = truth
        self.call("GET", f"runs/{run['run']}?wait=10")

    def _verify(self, chance):
        """The real CLI, which knows one address only."""
        files, truth = self._sample(chance, with_people=False)
        folder = self._cluster.folder / "checkouts" / token_hex(4)
        checkout = Checkout(chance.choice(self._cluster.webs), folder, PROJECT)
        checkout.write(files)
        done = checkout.cli("verify", "--all", "--timeout", PATIENCE, "--json", token=self._token)
        printed = json.loads(done.stdout)
        if "run" in printed:
            self.ledger.runs[printed["run"]] = truth
            self.ledger.exits[printed["run"]] = done.returncode
        elif "Connection refused" not in done.stderr or "Lost the server" in done.stderr:
            self.ledger.problems.append(f"The CLI gave up: {done.stderr}")

    def _review(self, token, chance):
        call = partial(self.call, token=token, refusable=True)
        waiting = call("GET", f"projects/{PROJECT}/signoffs")["items"]
        for request in chance.sample(waiting, min(len(waiting), 3)):
            verdict, comment = request["title"].removeprefix("Rightly "), token_hex(8)
            answer = {"verdict": verdict, "comment": comment}
            path = f"requests/{request['id']}"
            if call("POST", f"{path}/claim") and call("POST", f"{path}/submit", json=answer):
                self.ledger.signoffs[comment] = verdict

    def _converge(self, _):
        body = {"items": ITEMS, "model": "openai/fake-1"}
        started = self.call("POST", f"projects/{PROJECT}/convergences", json=body)
        self.ledger.convergences.append(started["convergence"])

    def _iterate(self, chance):
        outcomes = chance.choices(list(REPLAYS), k=chance.choice([20, 300]))
        files = {f"{number}.jsonl": REPLAYS[each] for number, each in enumerate(outcomes)}
        body = self._upload(files | {"trial.json": replays(*files, id="trial")})
        started = self.call("POST", f"projects/{PROJECT}/iterations", json=body)
        self.ledger.iterations[started["iteration"]] = outcomes
