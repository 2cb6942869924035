"""A checkout that is verified through the CLI, and watched and signed off through the API."""

import time

from tests.support.checkouts import Checkout, by_eval, statuses
from tests.support.declarations import artf
from tests.support.servers import PATIENCE, eventually

DAY = 86_400
_FROM_FILE = {"script": {"command": "cat", "args": ["fingerprint"]}}


class Workbench(Checkout):
    def __init__(self, server, folder, signer=None, project=None):
        super().__init__(server, folder, project)
        self.api = server.api()
        self.reviewer = server.api(signer)
        if project is None:
            self.call("POST", "projects", name=self.project)
            self.limits(signoff_idle_grace_seconds=0)

    def another_checkout(self):
        """Of the same Project, so it is another Lane."""
        other = Workbench(self.server, self.folder.with_name("other"), project=self.project)
        other.reviewer = self.reviewer
        return other

    def call(self, method, route, client=None, **body):
        response = (client or self.api).request(method, route, json=body or None)
        assert response.is_success, response.text
        return response.json()

    def limits(self, **changes):
        self.call("PATCH", f"projects/{self.project}/limits", **changes)

    def declare(self, folder, **evals):
        """An Artifact named after its folder, whose fingerprint a script prints."""
        name = folder.rpartition("/")[2]
        self.write({f"{folder}/index.artf": artf(name, evals, fingerprint=_FROM_FILE)})
        self.change(folder, name)

    def change(self, folder, fingerprint):
        self.write({f"{folder}/fingerprint": fingerprint})

    def submit(self, *options, select=("--all",)):
        return self.json("verify", *select, *options)["run"]

    def show(self, run):
        return self.call("GET", f"runs/{run}")

    def until(self, run, expected):
        """The Run, once its Requests have these statuses. It may not end before they do."""
        deadline = time.monotonic() + PATIENCE
        while not expected.items() <= statuses(shown := self.show(run)).items():
            assert not shown["ended_at"], statuses(shown)
            assert time.monotonic() < deadline, statuses(shown)
            time.sleep(0.02)
        return self.show(run)  # Its own status is read before its Requests, and may have lagged.

    def until_idle(self, run):
        return eventually(lambda: (shown := self.show(run))["idle_until"] and shown)

    def ended(self, run):
        shown = self.call("GET", f"runs/{run}?wait={PATIENCE}")
        assert shown["ended_at"], statuses(shown)
        return shown

    def verified(self, *options, **selection):
        return self.ended(self.submit(*options, **selection))

    def gate(self, run):
        return self.call("GET", f"runs/{run['run']}/gate")

    def waiting(self):
        return self.call("GET", f"projects/{self.project}/signoffs")["items"]

    def receipts(self):
        return self.call("GET", f"projects/{self.project}/receipts")["items"]

    def act(self, action, run, eval_id, **body):
        request = by_eval(run)[eval_id]["id"]
        return self.reviewer.post(f"requests/{request}/{action}", json=body)

    def sign(self, run, eval_id, verdict="GREEN"):
        self.act("claim", run, eval_id).raise_for_status()
        self.act("submit", run, eval_id, verdict=verdict).raise_for_status()
