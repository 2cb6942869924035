"""The checks that need no database."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from artifactize import state
from artifactize.doctor.diagnosis import Diagnosis, ok, problem, warning
from runs.workspaces.confinement.policy import confinement_available

GIB = 2**30
FULL_BYTES = GIB // 4
LOW_BYTES = 4 * GIB
"""Twice the largest file: one in the store, and one in a workspace."""
LOW_INODES = 10_000


def confinement() -> Iterator[Diagnosis]:
    if availability := confinement_available():
        yield ok("Commands are confined on this host.")
    else:
        yield warning(
            f"Commands cannot be confined on this host, because {availability.reason}. "
            "They run only for the owner and trusted Projects, and can read the server's secrets.",
            "Run workers on Linux 6.12 or newer, with Landlock and seccomp allowed and "
            "kernel.yama.ptrace_scope at 0 or 1.",
        )


def disks(folder: str) -> Iterator[Diagnosis]:
    state_folder = next(each for each in (Path(folder), *Path(folder).parents) if each.exists())
    # Uploads wait in the temporary folder.
    places = Path(tempfile.gettempdir()), state_folder / "content", state_folder
    for place in {each.stat().st_dev: each for each in places if each.exists()}.values():
        free, nodes = shutil.disk_usage(place).free, os.statvfs(place)
        detail = f"{free / GIB:,.1f} GiB are free in {place}."
        fix = "Make room there: set a retention period and run `artifactize prune`, or add space."
        if nodes.f_files and nodes.f_favail < LOW_INODES:
            yield problem(f"{place} has room for only {nodes.f_favail:,} more files.", fix)
        elif free < FULL_BYTES:
            yield problem(detail, fix)
        else:
            yield warning(detail, fix) if free < LOW_BYTES else ok(detail)
    if os.path.isdir(folder) and os.stat(folder).st_mode & (stat.S_IROTH | stat.S_IXOTH):
        yield warning(f"Every account can enter {folder}.", f"Run `chmod 700 {folder}`.")


def addresses() -> Iterator[Diagnosis]:
    from runs.accounts.origins import trusted_proxies

    trusted_proxies()
    public = urlsplit(settings.PUBLIC_URL)
    if public.scheme == "http" and public.hostname not in ("localhost", "127.0.0.1", "::1"):
        yield warning(
            f"Passwords and tokens reach {settings.PUBLIC_URL} unencrypted.",
            "Put a TLS proxy in front, and give `serve` its address as --public-url.",
        )
    else:
        yield ok("They are valid.")


def web_server(folder: str) -> Iterator[Diagnosis]:
    """Nothing, on a host that only works."""
    if not (url := state.read_server(folder).get("url")):
        return
    try:
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=10)) as connection:
            connection.request("GET", "/readyz")
            answer = connection.getresponse()
            reason = answer.read(100).decode(errors="replace").strip()
    except (OSError, HTTPException):
        yield problem(f"Nothing answers at {url}.", "Start `artifactize serve`, or read its log.")
        return
    if answer.status == 200:
        yield ok(f"{url} is ready.")
    else:
        yield problem(f"{url} is not ready: {reason}.", "Fix what follows, or else restart it.")
