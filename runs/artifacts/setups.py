"""Reads the `[setup.NAME]` tables of `artifactize.toml`."""

import shlex

from runs.artifacts.globs import read_globs
from runs.artifacts.model import SetupDeclaration
from runs.artifacts.paths import a_path, a_path_or_dot, is_within
from runs.artifacts.problems import quote
from runs.artifacts.tables import MAX_ITEMS, Table, a_variable, nonblank

SETUP_TIMEOUT_MS = 1_200_000
_KEYS = ("commands", "cwd", "inputs", "path", "toolchain", "secrets", "timeout_ms")


def read_setup(name: str, table: Table) -> SetupDeclaration:
    table.allow(_KEYS)
    if not table.data.get("commands") and not table.data.get("toolchain"):
        table.fault('List at least one, such as "npm ci".', "commands")
    written = table.text("cwd", a_path_or_dot)
    cwd = "" if written in (None, ".") else str(written)
    return SetupDeclaration(
        name=name,
        commands=_read_lines(table, "commands"),
        cwd=cwd,
        inputs=read_globs(table, "inputs"),
        path=table.distinct("path", lambda text: a_path(text) or _a_folder_in(cwd, text)),
        toolchain=_read_lines(table, "toolchain"),
        secrets=tuple(sorted(table.distinct("secrets", a_variable))),
        timeout_ms=table.timeout(SETUP_TIMEOUT_MS),
    )


def _read_lines(table: Table, key: str) -> tuple[str, ...]:
    """Each command is a line for the shell, or an array of words to take literally."""
    lines = []
    for index, command in enumerate(table.value(key, list) or ()):
        if isinstance(command, list) and all(isinstance(word, str) for word in command):
            command = shlex.join(command)
        if not isinstance(command, str):
            table.fault("A command is a string, or an array of strings.", key, index)
        elif message := nonblank(command):
            table.fault(message, key, index)
        else:
            lines.append(command)
    if len(lines) > MAX_ITEMS:
        table.fault(f"List at most {MAX_ITEMS} items, not {len(lines):,}.", key)
    return tuple(lines)


def _a_folder_in(cwd: str, path: str) -> str | None:
    """A folder that is not there would go unnoticed: the system's tools would be found instead."""
    if ":" in path:
        return "A folder on PATH cannot have ':' in its path. List each folder by itself."
    if is_within(path, cwd):
        return None
    return (
        f"{quote(path)} is outside cwd. Paths start at the project's root. "
        f"Did you mean {quote(f'{cwd}/{path}')}?"
    )
