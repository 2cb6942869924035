import io
import json
import os
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple

import pytest

from artifactize.cli.main import main
from tests.support.models import FakeProvider
from tests.support.servers import ARTIFACTIZE, PATIENCE


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [" ".join(line.split()) for line in self.out.splitlines()]


@pytest.fixture
def offline(monkeypatch, capsys, tmp_path):
    """The entry point, called in this process for speed, by a user who has no server."""
    for name in list(os.environ):
        if name.startswith(("ARTIFACTIZE_", "GITHUB_", "CI_")):
            monkeypatch.delenv(name)
    for name in ("ARTIFACTIZE_STATE_DIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            code = main([*map(str, arguments)])
        except SystemExit as leaving:
            code = leaving.code
        return Done(code, *capsys.readouterr())

    return run


@pytest.fixture
def cli(offline, checkout, monkeypatch):
    """The same, by the shared server's owner, in an empty checkout."""
    monkeypatch.setenv("ARTIFACTIZE_STATE_DIR", str(checkout.server.state))
    monkeypatch.setenv("ARTIFACTIZE_PROJECT", checkout.project)
    monkeypatch.chdir(checkout.folder)
    yield offline
    with checkout.server.api() as api:
        for run in api.get(f"projects/{checkout.project}/runs").json()["items"]:
            if not run["ended_at"]:
                api.post(f"runs/{run['run']}/cancel")


@pytest.fixture(scope="session")
def fake(server):
    """Only its model `fake-1` has a price. A 429 slows all of a provider, so it has two names."""
    with FakeProvider(key=None) as provider:
        url = provider.base_url()
        script = f"""
from runs.models import ModelTerms, Provider
for name in ("cli", "cli-throttled"):
    Provider.objects.create(name=name, protocol="openai-responses", base_url="{url}")
ModelTerms.objects.create(provider="cli", model="fake-1", input_price=1, output_price=0)
"""
        server.run("manage", "shell", "--no-imports", "-c", script).check_returncode()
        yield provider


@pytest.fixture
def spawn(cli):
    """The CLI as a process of its own, for signals, pipes and terminals."""
    processes = []

    def start(*arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        processes.append(subprocess.Popen([*ARTIFACTIZE, *arguments], text=True, **streams))
        return processes[-1]

    # A shell's background job ignores Ctrl-C, and so would its children.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield start
    signal.signal(signal.SIGINT, before)
    for process in processes:
        with process:
            process.kill()
            process.wait(PATIENCE)


class _Scripted(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.paths.append(self.path)
        status, body, headers = self.server.answers.pop(0)
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = True  # Unannounced, as by a proxy that drops idle connections.

    def log_message(self, *arguments):
        pass


@pytest.fixture
def impostor(offline, monkeypatch):
    """A server that gives the `answers` that the real one would not, and keeps the `paths`."""
    with HTTPServer(("127.0.0.1", 0), _Scripted) as scripted:
        scripted.answers, scripted.paths = [], []
        scripted.url = f"http://127.0.0.1:{scripted.server_port}"
        monkeypatch.setenv("ARTIFACTIZE_URL", scripted.url)
        monkeypatch.setenv("ARTIFACTIZE_TOKEN", "artf_test")
        threading.Thread(target=scripted.serve_forever, args=[0.01]).start()
        yield scripted
        scripted.shutdown()
