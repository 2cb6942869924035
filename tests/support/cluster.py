"""Several hosts on one PostgreSQL, each a real process with a state folder of its own.

with closing(Cluster(tmp_path)) as cluster:
    web = cluster.add_web()  # A started Server, for `Checkout` and `api()`.
    workers = cluster.add_workers(3, "--slots", "1")
"""

import os
import signal
from contextlib import ExitStack
from secrets import token_urlsafe

import psycopg

from artifactize import state
from tests.support.postgres import Postgres
from tests.support.servers import Server, eventually


class Host(Server):
    """One process, which `revive` starts again with the same options, port and state."""

    def launch(self, *arguments):
        self._arguments = arguments
        self.revive()

    def revive(self):
        """It does not wait until the process is ready."""
        port = ("--port", str(self.port)) if self._arguments[0] == "serve" else ()
        self.process = self.spawn(*self._arguments, *port)

    def kill(self):
        self.stop(signal.SIGKILL)


class Cluster:
    """It uses a new database on DATABASE_URL's server, or else a PostgreSQL of its own.

    `postgres` is one to use instead, which it closes. `env` is for every host. Unless that
    names other storage, large content lies in one folder that all share, as on a network mount.
    """

    def __init__(self, folder, *, postgres=None, env=None):
        self.folder, self.webs, self.workers = folder, [], []
        self.content, self.outside = folder / "content", folder / "outside"
        self.content.mkdir(parents=True)
        self.outside.mkdir()
        self._env = {state.KEY_VARIABLE: token_urlsafe(50), **(env or {})}
        self._closing = ExitStack()
        self.postgres = postgres or (None if os.environ.get("DATABASE_URL") else Postgres())
        if self.postgres:
            self._closing.callback(self.postgres.close)
            self.database_url = self.postgres.url
        else:
            owner = Server(folder / "database")
            self._closing.callback(owner.close)
            self.database_url = owner.env["DATABASE_URL"]

    def add_web(self, *options):
        """A Daphne with no worker, once it answers. The first one migrates the database."""
        web = self.host(f"web{len(self.webs)}")
        self.webs.append(web)
        web.launch("serve", "--no-worker", *options)
        web.await_ready()
        return web

    def add_workers(self, count, *options):
        """Workers whose commands may write in `outside`, once all have joined."""
        added = [self.host(f"worker{len(self.workers) + each}") for each in range(count)]
        self.workers += added
        for worker in added:
            worker.launch("worker", "--allow-write", str(self.outside), *options)
        eventually(lambda: all(map(self.has_joined, added)))
        return added

    def host(self, name):
        """A machine on which nothing runs yet."""
        host = Host(self.folder / name, database_url=self.database_url)
        self._closing.callback(host.close)
        host.env |= self._env
        host.outside = self.outside
        state.create(host.state)
        if "ARTIFACTIZE_STORAGE_URL" not in self._env:
            (host.state / "content").symlink_to(self.content)
        return host

    def has_joined(self, worker):
        assert worker.process.poll() is None, worker.output.read_text()
        return bool(self.query("SELECT 1 FROM runs_worker WHERE pid = %s", worker.process.pid))

    def leader(self):
        """The worker that leads, or None."""
        pids = [pid for (pid,) in self.query("SELECT pid FROM runs_worker WHERE leads")]
        return next((each for each in self.workers if each.process.pid in pids), None)

    def query(self, sql, *parameters):
        with psycopg.connect(self.database_url, autocommit=True) as connection:
            cursor = connection.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def close(self):
        for host in self.webs + self.workers:
            host.process.send_signal(signal.SIGCONT)
            host.process.send_signal(signal.SIGINT)  # All at once, and with no draining.
        self._closing.close()
