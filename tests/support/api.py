"""The JSON API in the test's own process, called with one person's token."""

import json

from django.test import Client

from runs.projects.actions import issue_token
from runs.projects.models import Token
from tests.support.engine import tar_of

# Shared, because a new one loads the middleware anew. The API sets no cookie.
_CLIENT = Client()


class Api:
    """A path that begins with `./` is below the token's Project."""

    def __init__(self, user, project, **powers):
        self.token = Token(user=user, project=project, **powers)
        self.secret = issue_token(self.token)

    def call(self, method, path, body=b"", **headers):
        if path.startswith("./"):
            path = f"projects/{self.token.project}{path[1:]}"
        return _CLIENT.generic(
            method,
            f"/api/v1/{path}",
            body if isinstance(body, bytes) else json.dumps(body),
            # What curl sends unless it is told otherwise.
            "application/x-www-form-urlencoded",
            headers={"Authorization": f"Bearer {self.secret}", **headers},
        )

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, body=b""):
        return self.call("POST", path, body)

    def upload(self, files):
        return answered(self.post("./snapshots", tar_of(files)))["snapshot"]

    def submit(self, files, **options):
        return self.post("./runs", {"snapshot": self.upload(files), **options})

    def verify(self, engine, files, **options):
        """The Run as it is once the engine has nothing left to do."""
        run = answered(self.submit(files, **options))["run"]
        engine.settle()
        return answered(self.get(f"runs/{run}"))

    def gate(self, run):
        return answered(self.get(f"runs/{run['run']}/gate"))

    def sign(self, request, verdict, **submission):
        answered(self.post(f"requests/{request['id']}/claim"))
        return self.post(f"requests/{request['id']}/submit", {"verdict": verdict, **submission})


def answered(response):
    assert response.status_code == 200, response.content
    return json.loads(response.content, parse_constant=_not_json)


def refused(response, status, code=None):
    """Returns the error's `detail`."""
    assert response.status_code == status, response.content[:500]
    error = response.json()
    assert error["code"] == code if code else error["code"], error
    return error["detail"]


def _not_json(constant):
    raise AssertionError(f"{constant} is not JSON.")
