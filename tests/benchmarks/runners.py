"""The layered project under each runner: how to check it, and how many checks that ran."""

import json
import os
import re
import shutil
import sys
from itertools import count
from pathlib import Path

import psutil

from tests.benchmarks.timing import PEERS, executions_in_last_run, generate, processes_of, run
from tests.support.servers import eventually


class Runner:
    """A subclass has the commands `check` and `status`, and None for what it is not timed in."""

    name = kind = status = env = None

    def __init__(self, scratch, artifacts):
        self.artifacts = artifacts
        self.folder = generate(scratch / self.name, self.kind or self.name, artifacts)

    def edit(self, text):
        (self.folder / "parts" / f"p{self.artifacts - 1:04}" / "f0.txt").write_text(text)

    def residents(self):
        """Its processes that outlive a command."""
        return []

    def close(self):
        pass


class Artifactize(Runner):
    name, kind = "artifactize", "artf"

    def __init__(self, scratch, artifacts, server):
        super().__init__(scratch, artifacts)
        self._server, self.env = server, server.env
        self._projects = (f"graph{number}" for number in count())

    def forget(self):
        """A new Project, on a server that has just started and so keeps nothing in memory."""
        self._server.stop()
        self._server.start()
        eventually(lambda: any(self._server.state.glob("workers/*")))
        self._project = next(self._projects)
        program = *self._server.program, "--project", self._project
        self.check, self.status = [*program, "verify", "--all"], [*program, "status", "--all"]
        shutil.rmtree(self.env["XDG_CACHE_HOME"], ignore_errors=True)

    def executed(self, output):
        return executions_in_last_run(self._server, self._project)

    def residents(self):
        return processes_of(self._server)


class Doit(Runner):
    name = "doit"
    check = [Path(sys.executable).with_name("doit"), "-n", "2", "-P", "thread"]
    status = [check[0], "list", "--all", "-s"]

    def forget(self):
        for memory in self.folder.glob(".doit.db*"):
            memory.unlink()

    def executed(self, output):
        return len(re.findall(r"^\.  check:", output, re.MULTILINE))


class Turbo(Runner):
    """Not timed cold, which takes minutes, since npm starts each task."""

    name, forget = "turbo", None

    def __init__(self, scratch, artifacts):
        super().__init__(scratch, artifacts)
        [native] = PEERS.glob("@turbo/*/bin/turbo")  # Without the Node script that would start it.
        self.check = [native, "run", "check", "--concurrency=2"]
        self.status = [native, "run", "check", "--dry-run"]
        # Only to fill its cache, a stand-in for npm runs the check.
        (npm := scratch / "npm").write_text("#!/bin/sh\nexec test -s f0.txt\n")
        npm.chmod(0o755)
        run(self.check, self.folder, os.environ | {"PATH": f"{scratch}:{os.environ['PATH']}"})

    def executed(self, output):
        return self.artifacts - int(re.search(r"(\d+) cached, ", output)[1])


class Nx(Runner):
    """Its daemon stays up and keeps its graph, also for a cold round. It has no `status`."""

    name = "nx"
    check = [PEERS / ".bin/nx", "run-many", "-t", "check", "--parallel=2"]

    def __init__(self, scratch, artifacts):
        super().__init__(scratch, artifacts)
        (self.folder / "node_modules").symlink_to(PEERS)
        self.env = os.environ | {"NX_DAEMON": "true"}
        self._nx("show", "projects")

    def forget(self):
        self._nx("reset", "--only-cache")

    def executed(self, output):
        return self.artifacts - int(re.search(r"Cache: +(\d+)/", output)[1])

    def residents(self):
        left = json.loads((self.folder / ".nx/workspace-data/d/server-process.json").read_text())
        daemon = psutil.Process(left["processId"])
        return [daemon, *daemon.children(recursive=True)]

    def close(self):
        self._nx("daemon", "--stop")

    def _nx(self, *arguments):
        run([self.check[0], *arguments], self.folder, self.env)
