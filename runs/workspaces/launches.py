"""Spelling out a job for the launcher of one workspace."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from runs.artifacts.commands import Setup
from runs.trees.tree import join
from runs.workspaces import environment
from runs.workspaces.jobs import Folders, Job
from runs.workspaces.launcher.messages import Launch, Program, Step


class Provisions(NamedTuple):
    """The admin's proxy and package-index settings, which only setups get."""

    environment: Mapping[str, str]
    files: Mapping[str, bytes]
    """By their paths from HOME."""


class Launches:
    def __init__(self, workspace: str, provisions: Provisions) -> None:
        self.folders = Folders(f"{workspace}/tree", f"{workspace}/output", f"{workspace}/tmp")
        self._provisions = provisions
        self._environment = environment.for_commands(workspace)
        self._marker = {environment.MARKER: workspace}

    def of(self, job: Job) -> Launch:
        command, tree = job.command, self.folders.tree
        env = self._env(job, dict(command.env), command.setups, command.secrets)
        return Launch(
            tuple(Program(command.arguments(tree), join(tree, command.cwd), env)),
            command.timeout_ms,
            job.stdin if isinstance(job.stdin, bytes) else job.stdin(self.folders),
            job.stdout_bytes + 1 if job.keeps_stdout else 0,
            job.output_bytes,
            self.secrets(job),
            [tuple(self._step(job, position)) for position in range(len(command.setups))],
            dict(self._provisions.files) if command.setups else {},
            [join(tree, path) for path in command.cache],
            job.cache_owner,
            job.lease,
        )

    def secrets(self, job: Job) -> list[str]:
        """The values to mask."""
        settings = self._provisions.environment.values() if job.command.setups else ()
        passwords = [found for value in settings for found in environment.passwords_in(value)]
        return [*job.secrets.values(), *passwords, *map(unquote, passwords)]

    def _step(self, job: Job, position: int) -> Step:
        setup, so_far = job.command.setups[position], job.command.setups[: position + 1]
        env = self._env(job, dict(self._provisions.environment), so_far, setup.secrets)
        commands = [list(argv) for argv in setup.commands]
        cwd = join(self.folders.tree, setup.cwd)
        return Step(setup.name, setup.digest, commands, cwd, env, setup.timeout_ms)

    def _env(
        self, job: Job, own: dict[str, str], setups: Iterable[Setup], secrets: Iterable[str]
    ) -> dict[str, str]:
        env = self._environment | own | {name: job.secrets[name] for name in secrets}
        folders = [join(self.folders.tree, path) for setup in setups for path in setup.path]
        return env | {"PATH": os.pathsep.join([*folders, env["PATH"]])} | self._marker
