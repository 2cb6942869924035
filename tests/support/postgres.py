"""A PostgreSQL of a test's own, on loopback, which it may stop and restart."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.servers import PATIENCE, eventually

SHUTDOWNS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


def programs():
    """The folder with `initdb`, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


class Postgres:
    """It keeps PostgreSQL's defaults, fsync and 100 connections among them, but for `settings`."""

    def __init__(self, within=None, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="artifactize-postgres-", dir=within))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url = f"postgres://postgres@127.0.0.1:{port}/postgres"
        place = {"port": port, "listen_addresses": "127.0.0.1", "unix_socket_directories": ""}
        self._options = [f"--{name}={value}" for name, value in (place | settings).items()]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._account = {"user": "postgres"} if os.getuid() == 0 else {}  # It refuses root.
        if self._account:
            shutil.chown(self.folder, **self._account)
        usual = "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"
        assert self._spawn("initdb", *usual).wait() == 0, self.output()
        self.start()

    def start(self):
        self.process = self._spawn("postgres", *self._options)
        eventually(self._is_up)

    def stop(self, mode="fast"):
        """After an `immediate` stop, the next start recovers as from a crash."""
        self.process.send_signal(SHUTDOWNS[mode])
        self.process.wait(PATIENCE)

    def close(self):
        self.stop("immediate")
        self._log.close()
        shutil.rmtree(self.folder)

    def output(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def _spawn(self, program, *options):
        command = [programs() / program, "-D", "data", *options]
        output = {"stdout": self._log, "stderr": self._log}
        return subprocess.Popen(command, cwd=self.folder, **output, **self._account)

    def _is_up(self):
        assert self.process.poll() is None, self.output()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False
