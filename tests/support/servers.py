"""A real `artifactize serve`, on loopback, with a database of its own."""

import atexit
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from secrets import token_hex
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

ARTIFACTIZE = [sys.executable, "-m", "artifactize"]
PATIENCE = 60
_OUR_PREFIXES = ("ARTIFACTIZE_", "DJANGO_", "XDG_", "OPENAI_", "ANTHROPIC_", "GITHUB_", "CI_")
_UNWANTED = ("CI", "PYTHONDONTWRITEBYTECODE")  # Or every command compiles itself anew.


def eventually(look, seconds=PATIENCE):
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "What the test waited for never happened."
        time.sleep(0.02)
    return found


class Server:
    def __init__(self, folder, *, migrated=True, database_url=None):
        """Given a `database_url`, it uses that database as it is, and leaves it behind."""
        self.state = folder / "state"
        self.output = folder / "serve.log"
        self.outside = folder / "outside"
        """The one folder that a test and its confined commands share."""
        self.outside.mkdir(parents=True, exist_ok=True)
        self.grants = "--allow-write", str(self.outside)
        self.program = ARTIFACTIZE
        self.port = 0
        self.processes = []
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_OUR_PREFIXES) and name not in _UNWANTED
        } | {
            "ARTIFACTIZE_STATE_DIR": str(self.state),
            "ARTIFACTIZE_ALLOWED_TARGETS": "127.0.0.1",
            "XDG_CACHE_HOME": str(folder / "cache"),
            "XDG_CONFIG_HOME": str(folder / "config"),
        }
        self._database = None
        if database_url:
            self.env["DATABASE_URL"] = database_url
        elif cluster := os.environ.get("DATABASE_URL"):
            self._database = f"served_{token_hex(6)}"
            template = _migrated()._database if migrated else "template1"
            _on_cluster(f"CREATE DATABASE {self._database} TEMPLATE {template}")
            self.env["DATABASE_URL"] = urlsplit(cluster)._replace(path=self._database).geturl()
        elif migrated:
            shutil.copytree(_migrated().state, self.state, ignore=shutil.ignore_patterns("secret*"))

    def start(self, *options, command="serve"):
        """Starting again keeps the port and the state."""
        self.process = self.spawn(command, "--port", str(self.port), *self.grants, *options)
        return self.await_ready()

    def await_ready(self):
        eventually(self.is_up)
        return self

    def spawn(self, *arguments):
        with self.output.open("a") as output:
            process = subprocess.Popen(
                [*self.program, *arguments],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.processes.append(process)
        return process

    def is_up(self):
        assert self.process.poll() is None, self.output.read_text()
        with suppress(FileNotFoundError, httpx.TransportError):
            left = json.loads((self.state / "server.json").read_text())
            self.url, self.token = left["url"], left["token"]
            self.port = urlsplit(self.url).port
            return httpx.get(f"{self.url}/healthz", trust_env=False).status_code == 200
        return False

    def await_output(self, pattern):
        return eventually(lambda: re.search(pattern, self.output.read_text()))[0]

    def worker(self):
        """The process that `serve` supervises."""
        return eventually(lambda: psutil.Process(self.process.pid).children())[0]

    def suspend(self, process):
        """Stop a process between transactions. Within one, SQLite would stop all the others too."""
        if self.env.get("DATABASE_URL"):
            process.send_signal(signal.SIGSTOP)
            return
        with ExitStack() as locks:
            for name in ("artifactize.sqlite3", "queue.sqlite3"):
                database = locks.enter_context(closing(sqlite3.connect(self.state / name)))
                database.execute("BEGIN IMMEDIATE")
            process.send_signal(signal.SIGSTOP)
            eventually(lambda: psutil.Process(process.pid).status() == psutil.STATUS_STOPPED)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGCONT)
            process.send_signal(signal.SIGINT)  # On SIGTERM a worker would finish its work first.
        for process in self.processes:
            process.wait(PATIENCE)
        if self._database:
            _on_cluster(f"DROP DATABASE {self._database} WITH (FORCE)")

    def run(self, *arguments, env=None, **options):
        """A command on the server's machine."""
        return subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.env | (env or {}),
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE,
            check=False,
            **options,
        )

    def api(self, token=None):
        return httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {token or self.token}"},
            timeout=2 * PATIENCE,
            trust_env=False,
            verify=False,  # Plain HTTP: loading certificates would only cost time.
        )

    def signers(self, count):
        """Tokens that can sign in every Project. One process makes all: each start is slow."""
        script = f"""
from runs.projects.actions import issue_token
from runs.projects.models import Token, User
for number in range({count}):
    user, _ = User.objects.get_or_create(username=f"reviewer{{number}}", is_superuser=True)
    print(issue_token(Token(user=user, can_sign=True)))
"""
        done = self.run("manage", "shell", "--no-imports", "-c", script)
        assert done.returncode == 0, done.stderr
        return done.stdout.split()


@cache
def _migrated():
    """An empty installation to copy, since migrating takes longer than many tests."""
    folder = Path(tempfile.mkdtemp(prefix="artifactize-migrated-"))
    atexit.register(shutil.rmtree, folder)
    template = Server(folder, migrated=False)
    atexit.register(template.close)
    done = template.run("manage", "version")
    assert done.returncode == 0, done.stderr
    return template


def _on_cluster(statement):
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as connection:
        connection.execute(statement)
