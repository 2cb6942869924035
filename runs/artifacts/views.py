"""Reads `[views]`: the tools through which models and people look at an Artifact."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from runs.artifacts.model import Json
from runs.artifacts.paths import a_path
from runs.artifacts.positions import KeyPath
from runs.artifacts.problems import quote, suggest
from runs.artifacts.schemas import schema_faults
from runs.artifacts.tables import MAX_ITEMS, MAX_TIMEOUT_MS, Table, nonblank, one_line, one_of

OWN_PATH = "artifactPath"
"""The placeholder by which a tool names its own Artifact."""
OWN_NAME = "{artifactName}"
_LONGEST_DESCRIPTION = 4000


class Arity(NamedTuple):
    """How many fixed `args` a built-in tool takes."""

    least: int
    most: int


AGENT_BUILTINS = {
    "read": Arity(0, 1),
    "list": Arity(0, 1),
    "glob": Arity(0, 0),
    "grep": Arity(0, 0),
    "view_image": Arity(0, 0),
    "section": Arity(1, 2),
    "help": Arity(1, 64),
    "graph": Arity(0, 0),
}
HUMAN_BUILTINS = {
    "read": Arity(1, 1),
    "list": Arity(0, 1),
    "section": Arity(2, 2),
    "help": Arity(1, 64),
    "open": Arity(1, 1),
    "graph": Arity(0, 0),
}
_COMMAND_KEYS = ("description", "command", "args", "timeout_ms")
_AGENT_KEYS = (*_COMMAND_KEYS, "protocol", "input_schema", "execution_paths", "session")
_a_human_kind = one_of("output", "launch")


def read_views(views: Table) -> dict[str, Json]:
    views.allow(("agent_tools", "agent_sessions", "human_tools"))
    sessions = dict(views.named_tables("agent_sessions"))
    for session in sessions.values():
        _check_session(session)
    for _, tool in views.named_tables("agent_tools"):
        _check_agent_tool(tool, sessions)
    for _, tool in views.named_tables("human_tools"):
        _check_human_tool(tool)
    return {group: tools for group, tools in views.data.items() if isinstance(tools, dict)}


def is_command(tool: Json) -> bool:
    return "command" in tool or tool.get("builtin") == "help"


def path_arguments(table: Json, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """The arguments in `views` whose braces name Artifacts. A plain tool's name its inputs."""
    for key, value in table.items():
        if isinstance(value, dict) and key != "input_schema":
            yield from path_arguments(value, (*path, key))
        elif key == "args" and isinstance(value, list) and table.get("protocol") != "plain":
            for index, argument in enumerate(value):
                if isinstance(argument, str):
                    yield (*path, key, index), argument


def _check_session(session: Table) -> None:
    session.allow(("start", "stop"))
    session.require("start", "stop")
    for step in filter(None, map(session.table, ("start", "stop"))):
        step.allow(("command", "args", "execution_paths"))
        _check_command(step)


def _check_agent_tool(tool: Table, sessions: Mapping[str, Table]) -> None:
    tool.text("description", _a_description)
    if "builtin" in tool.data:
        tool.allow(("builtin", "args", "description"))
        _check_builtin(tool, AGENT_BUILTINS)
        return
    tool.allow(_AGENT_KEYS)
    tool.require("description", "protocol")
    tool.text("protocol", one_of("json", "plain"))
    _check_command(tool)
    if (session := tool.text("session")) and session not in sessions:
        hint = suggest(session, islice(sessions, MAX_ITEMS))
        tool.fault(f"{quote(session)} is not in views.agent_sessions.{hint}", "session")
    if schema := tool.value("input_schema", dict):
        for fault in schema_faults(schema):
            tool.fault(fault.message, "input_schema", *fault.key)
        if schema.get("type", "object") != "object":
            tool.fault('A tool takes an object. Write type = "object".', "input_schema", "type")


def _check_human_tool(tool: Table) -> None:
    tool.text("description", _a_description)
    tool.text("kind", _a_human_kind)
    if "builtin" in tool.data:
        tool.allow(("builtin", "args", "description", "kind"))
        _check_builtin(tool, HUMAN_BUILTINS)
    else:
        tool.allow((*_COMMAND_KEYS, "kind"))
        tool.require("description", "kind")
        _check_command(tool)


def _check_builtin(tool: Table, builtins: Mapping[str, Arity]) -> None:
    given = len(tool.texts("args"))
    if builtin := tool.text("builtin", one_of(*builtins)):
        least, most = builtins[builtin]
        if not least <= given <= most:
            wanted = least if least == most else f"{least} to {most}"
            tool.fault(f"The built-in {builtin} takes {wanted} args, not {given}.", "args")


def _check_command(table: Table) -> None:
    table.require("command")
    table.text("command", one_line)
    table.texts("args")
    table.count("timeout_ms", MAX_TIMEOUT_MS)
    table.distinct("execution_paths", a_path)


def _a_description(text: str) -> str | None:
    if len(text) > _LONGEST_DESCRIPTION:
        return f"A description may have {_LONGEST_DESCRIPTION:,} characters at most."
    return nonblank(text)
