"""GitHub's "Create a commit status" on loopback, as its REST documentation describes it."""

import json
import re
import subprocess

from tests.support.loopback import PostedTo
from tests.support.servers import eventually

REPOSITORY = "team/shop"
TOKEN = "github_pat_example"
_ROUTE = re.compile(r"/api/v3/repos/([^/]+/[^/]+)/statuses/([^/]+)")


class FakeGitHub(PostedTo):
    """Each of `troubles` is an answer to give first, or a function to call before answering."""

    def __init__(self):
        self.troubles, self.statuses = [], []
        super().__init__("/api/v3")
        self.settings = {"repository": REPOSITORY, "api_url": self.url, "token": TOKEN}

    def answer(self, path, headers, body):
        trouble = self.troubles.pop(0) if self.troubles else None
        answer = trouble() if callable(trouble) else trouble
        status, reply_headers, reply = answer or self._create(path, headers, json.loads(body))
        return status, reply_headers, json.dumps(reply).encode()

    def _create(self, path, headers, body):
        found = _ROUTE.fullmatch(path)
        if not headers["User-Agent"]:
            return 403, {}, {"message": "Please make sure your request has a User-Agent header"}
        if headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}, {"message": "Bad credentials"}
        if not found or found[1].lower() != REPOSITORY:
            return 404, {}, {"message": "Not Found"}
        is_valid = (
            re.fullmatch("[0-9a-f]{40}", found[2])
            and body["state"] in ("error", "failure", "pending", "success")
            and len(body.get("description", "")) <= 140
            and body.keys() <= {"state", "description", "context", "target_url"}
        )
        if not is_valid:
            return 422, {}, {"message": "Validation Failed"}
        self.statuses.append({"sha": found[2], **body})
        return 201, {}, {"id": len(self.statuses), **body}

    def states(self, commit):
        return [each["state"] for each in self.statuses if each["sha"] == commit]

    def shown(self, commit):
        return next((each for each in self.statuses[::-1] if each["sha"] == commit), {})

    def wait_for(self, commit, state):
        eventually(lambda: self.shown(commit).get("state") == state)
        return self.shown(commit)


def git(folder, *arguments):
    who = "-c", "user.name=member", "-c", "user.email=member@example.org"
    command = ["git", "-C", folder, *who, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def pull_request(folder):
    """Commit the folder's files, and leave it as `actions/checkout` does. Returns the variables."""
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-qm", "Begin", "--allow-empty")
    git(folder, "switch", "-qc", "feature")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Change")
    git(folder, "switch", "-q", "--detach", "main")
    git(folder, "merge", "-q", "--no-ff", "-m", "Merge", "feature")
    merge, commit = git(folder, "rev-parse", "HEAD", "feature").split()
    (folder / ".git/shallow").write_text(f"{merge}\n")
    head = {"sha": commit, "repo": {"full_name": REPOSITORY}}
    event = folder / ".git/event.json"
    event.write_text(json.dumps({"number": 12, "pull_request": {"number": 12, "head": head}}))
    return commit, {
        "GITHUB_SHA": merge,
        "GITHUB_REF": "refs/pull/12/merge",
        "GITHUB_REF_NAME": "12/merge",
        "GITHUB_HEAD_REF": "feature",
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_SERVER_URL": "https://github.example",
        "GITHUB_RUN_ID": "77",
    }
