"""The folder, Project, Lane and server that a command is about. Each is found when first needed."""

import getpass
import os
import socket
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from artifactize.cli.arguments import Options
from artifactize.cli.ci.jobs import branch_of
from artifactize.cli.client import Client, Refused, route
from artifactize.cli.credentials import find_credentials
from artifactize.cli.repository import find_root, settings_of
from runs.errors import Refusal
from runs.trees.tree import digest_of

T = TypeVar("T")

_LONGEST_LANE = 500


class Context:
    def __init__(self, options: Options) -> None:
        self._options = options
        self.has_created_project = False

    @cached_property
    def client(self) -> Client:
        return Client(find_credentials(self._options.state_dir))

    @cached_property
    def root(self) -> str:
        return find_root(self._options.repo)

    @cached_property
    def project(self) -> str:
        name = (
            self._options.project
            or os.environ.get("ARTIFACTIZE_PROJECT")
            or settings_of(self.root).project
            or os.path.basename(self.root)
        )
        if not name or "/" in name:  # It would lead to another route.
            raise Refusal(f"{name!r} cannot be a Project's name. Choose one with --project.")
        return name

    @cached_property
    def default_lane(self) -> str:
        lane = branch_of(os.environ) or f"{_user()}@{socket.gethostname()}:{self.root}"
        if lane.isprintable() and len(lane) <= _LONGEST_LANE:
            return lane
        return f"{ascii(lane)[1 : _LONGEST_LANE // 2]}…{digest_of(os.fsencode(lane))[:16]}"

    def route(self, *segments: str) -> str:
        """A route within the Project."""
        return route("projects", self.project, *segments)

    def creating_project(self, call: Callable[[], T]) -> T:
        """Make `call`, first creating the Project if it is missing and the caller is an admin."""
        try:
            return call()
        except Refused as refusal:
            if refusal.code != "unknown_project":
                raise
            try:
                self.client.post("projects", {"name": self.project})
            except Refused as denial:
                if denial.code != "forbidden":
                    raise
                refusal.detail += " Name yours with --project, or in artifactize.toml."
                raise refusal from None
        self.has_created_project = True
        return call()


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a number that has no name.
        return str(os.getuid())
