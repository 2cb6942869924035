"""Workers on hosts of their own, and a provider that knows which of them makes each call."""

import json
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing

from tests.runs.trees.support import tar_of
from tests.support.cluster import Cluster
from tests.support.models import FakeProvider, says, verdict
from tests.support.panel_models import attentive
from tests.support.servers import eventually

CALL_USD = 0.1


class Fleet:
    """Each worker has its own key. A call takes `seconds`, and costs CALL_USD."""

    def __init__(self, folder, workers, seconds=0.05, **options):
        self.seconds, self.peak = seconds, 0
        self._in_flight, self._lock, self._closing = set(), threading.Lock(), ExitStack()
        self.provider = self._closing.enter_context(FakeProvider(self._respond, key=None))
        self.cluster = self._closing.enter_context(closing(Cluster(folder, **options)))
        self._size = workers

    def start(self):
        self.api = self._closing.enter_context(self.cluster.add_web().api())
        self.workers = [self.launch(f"key-of-worker-{number}") for number in range(self._size)]
        self.api.post("projects", json={"name": "shop"}).raise_for_status()
        self.cluster.query(
            "INSERT INTO runs_provider (name, protocol, base_url, key_env, encrypted_key,"
            " max_concurrent, max_tokens_field)"
            " VALUES ('fake', 'openai-chat', %s, 'FAKE_KEY', '', 8, 'max_tokens')",
            self.provider.base_url(),
        )
        self.cluster.query(
            "INSERT INTO runs_modelterms (provider, model, input_price, output_price)"
            " VALUES ('fake', 'fake-1', 1000, 0)"
        )
        eventually(lambda: all(map(self.cluster.has_joined, self.workers)))
        return self

    def launch(self, key):
        worker = self.cluster.host(f"worker{len(self.cluster.workers)}")
        worker.key = worker.env["FAKE_KEY"] = key
        self.cluster.workers.append(worker)
        worker.launch("worker")
        return worker

    def close(self):
        self._closing.close()

    def limit_to(self, calls):
        """It also begins the counts anew."""
        self.cluster.query("UPDATE runs_provider SET max_concurrent = %s", calls)
        self.provider.requests.clear()
        self.peak = 0

    def post(self, kind, **body):
        """Gives the path at which to follow it."""
        answer = self.api.post(f"projects/shop/{kind}s", json=body)
        assert answer.is_success, answer.text
        return f"{kind}s/{answer.json()[kind]}"

    def submit(self, kind, files):
        archive = tar_of({path: text.encode() for path, text in files.items()})
        uploaded = self.api.post("projects/shop/snapshots", content=archive)
        return self.post(kind, snapshot=uploaded.json()["snapshot"])

    def ended(self, path):
        def look():
            found = self.api.get(path, params={"wait": 30}).json()
            return found.get("status", "RUNNING") not in ("QUEUED", "RUNNING") and found

        return eventually(look, 180)

    def callers(self, text=""):
        """By key, the number of calls whose prompt has this text."""
        return Counter(each.key for each in self.provider.requests if text in each.text)

    def has_called(self, worker, text):
        return worker.key in self.callers(text)

    def repeated(self):
        bodies = Counter(json.dumps(each.body) for each in self.provider.requests)
        return bodies.total() - len(bodies)

    def complaints(self):
        logs = [each.output.read_text() for each in self.cluster.workers]
        return [each for each in logs if "Traceback" in each]

    def _respond(self, request):
        with self._lock:
            self._in_flight.add(id(request))
            self.peak = max(self.peak, len(self._in_flight))
        if self.seconds:
            time.sleep(self.seconds)
        self._in_flight.remove(id(request))
        if "submit_verdict" in request.tool_names:
            return verdict("GREEN").using(100_000)
        return attentive(request).using(100_000) if request.tool_names else says("pong").using(100)
