"""A folder on disk, and the real CLI run in it."""

import json
from secrets import token_hex


class Checkout:
    def __init__(self, server, folder, project=None):
        self.server, self.folder = server, folder
        self.project = project or f"project-{token_hex(4)}"
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, files):
        for path, content in files.items():
            file = self.folder / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)

    def cli(self, *arguments, token=None, env=None):
        if token:
            env = {"ARTIFACTIZE_URL": self.server.url, "ARTIFACTIZE_TOKEN": token, **(env or {})}
        place = "--repo", self.folder, "--project", self.project
        return self.server.run(*place, *arguments, env=env)

    def json(self, *arguments, exits=0, **options):
        done = self.cli(*arguments, "--json", **options)
        assert done.returncode == exits, done.stdout + done.stderr
        return json.loads(done.stdout)


def by_eval(run):
    return {request["eval"]: request for request in run["requests"]}


def statuses(run):
    return {request["eval"]: request["status"] for request in run["requests"]}
