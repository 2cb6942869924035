"""`serve`: one Daphne beside one worker."""

import os
import signal
import socket
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from django.db import connections

from artifactize import state
from artifactize.server.setup import migrate, unmigrated
from artifactize.server.supervisor import supervised_worker
from runs.errors import Refusal, Unavailable
from runs.memory import settle_in, share_one_heap
from runs.worker.settings import WorkerSettings

POOL_SIZE = 16
_LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Serving(NamedTuple):
    port: int
    url: str
    """How commands on this machine reach it."""
    public_url: str
    owner: str
    token: str
    first_start: bool
    has_worker: bool


def serve(
    state_folder: str,
    *,
    host: str,
    port: int,
    public_url: str | None,
    worker: WorkerSettings | None,
    prepare: Callable[[], None] | None = None,
    ready: Callable[[Serving], None],
) -> None:
    """Serve until SIGINT or SIGTERM.

    `prepare` may use the database, and ends before the worker starts. `ready` is called on the
    server's loop, and must not block.
    """
    share_one_heap()
    # A script's background job starts with it ignored, and Twisted would leave it so.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    port = _free_port(host, port)
    url = _url(_LOOPBACK_OF.get(host, host), port)
    if not (public_url := public_url or os.environ.get(state.URL_VARIABLE)):
        public_url = _url(socket.gethostname(), port) if host in _LOOPBACK_OF else url
    public_url = _checked(public_url)
    os.environ["ARTIFACTIZE_LOCAL_URL"] = url
    pool_size = _pool_size()
    with unmigrated(state_folder, public_url):
        from artifactize.hosts.agreement import join

        migrate()
        join(public_url)
        state.note_database(state_folder)
        serving = Serving(port, url, public_url, *_owner_and_token(state_folder), bool(worker))
        state.write_server(state_folder, url=url, public_url=public_url, token=serving.token)
    if prepare:
        prepare()

    with supervised_worker(worker) if worker else nullcontext():
        from django.urls import reverse

        from artifactize.server.web import WebServer  # isort: skip
        from artifactize.asgi import application
        from runs.planning import forget_planners

        reverse("projects")  # Imports every view now, not during the first request.
        _prepare_connections(pool_size)
        settle_in(forget_planners)
        server = WebServer(application, host, port, lambda: ready(serving))
        server.run()
        if server.abort_start:
            raise Unavailable(f"Cannot listen on {host}, port {port}.")


def _owner_and_token(state_folder: str) -> tuple[str, str, bool]:
    from runs.projects.actions import ensure_owner, find_token, issue_token
    from runs.projects.models import Token

    secret = state.read_server(state_folder).get("token", "")
    if token := find_token(secret):
        return token.user.username, secret, False
    owner = ensure_owner()
    # A further host of an installation that is in use has no need to print a login link.
    return owner.username, issue_token(Token(user=owner)), owner.last_login is None


def _pool_size() -> int:
    chosen = os.environ.get("ARTIFACTIZE_POOL_SIZE") or str(POOL_SIZE)
    if not chosen.isdecimal() or 0 < int(chosen) < 4:
        raise Refusal(f"ARTIFACTIZE_POOL_SIZE is 4 or more, or 0 for no pool, not {chosen!r}.")
    return int(chosen)


def _prepare_connections(pool_size: int) -> None:
    connection: Any = connections["default"]
    if connection.vendor == "sqlite":
        connection.start_pooling()
    elif pool_size:
        connection.start_pooling(pool_size)


def _free_port(host: str, port: int) -> int:
    """Fails before anything has started. For port 0, the system chooses."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host, port), family=family) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else error
        raise Unavailable(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another with --host or --port."
        ) from None


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _checked(public_url: str) -> str:
    try:
        parts = urlsplit(public_url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if valid and parts.path in ("", "/") and not (parts.query or parts.fragment):
            return f"{parts.scheme}://{parts.netloc.lower()}"
    except ValueError:
        pass
    raise Refusal(f"--public-url looks like https://review.example.com, not {public_url!r}.")
