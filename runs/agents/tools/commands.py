"""Tools that are commands. Each runs in a workspace that holds only what the Key covers."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import NamedTuple

from runs.agents.conversation import Failure, Json
from runs.agents.tools.kit import ToolSpec
from runs.agents.tools.reach import Reach, links_among
from runs.agents.tools.replies import REPLY_BYTES, json_reply, plain_reply
from runs.agents.tools.results import Result, ToolError
from runs.agents.tools.templates import fill, placeholders
from runs.agents.tools.text import as_json
from runs.artifacts.commands import Command
from runs.artifacts.paths import follow, is_within, relative
from runs.states import ErrorCode
from runs.trees.tree import LINK, Entry, Tree, build, join
from runs.workspaces.jobs import Ending, Folders, Job

_NO_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": False}
_MISHAPS = {
    ErrorCode.TIMEOUT: "The tool ran out of time.",
    ErrorCode.ABNORMAL_EXIT: "The tool crashed.",
    ErrorCode.INPUT_CHANGED: "The tool changed the files under review, so its output is void.",
}


class ToolJob(NamedTuple):
    command: Command
    stdin: bytes | Callable[[Folders], bytes]
    root: str
    """A tree of only what the Key covers, at its Snapshot paths."""
    trees: Mapping[str, Tree]
    """`root` and all below it, children first. The Source may lack any of them."""

    def job(self, project: str) -> Job:
        return Job(
            project,
            self.root,
            self.command,
            covered=[("", self.root)],
            stdin=self.stdin,
            keeps_stdout=True,
            stdout_bytes=REPLY_BYTES,
            output_bytes=REPLY_BYTES,
        )


RunCommand = Callable[[ToolJob], Awaitable[Ending]]


def covered_tree(reach: Reach) -> tuple[str, dict[str, Tree]]:
    entries = reach.everything()
    links = links_among(entries)
    for link in links:
        if follow(link, links).end is None:  # On a disk it would lead out of the workspace.
            del entries[link]
    commands = [tool.command for tool in reach.kit.tools if tool.command]
    setups = [setup for command in commands for setup in command.setups]
    folders = {*(each.cwd for each in commands), *(each.cwd for each in setups)} - {""}
    for folder in sorted(folders, reverse=True):
        if not any(is_within(path, folder) for path in entries):
            # A command needs its folder, and no tree may be empty. A link needs no blob.
            entries[join(folder, ".keep")] = Entry(LINK, "nothing")
    return build(entries)


class CommandTool:
    def __init__(self, spec: ToolSpec, reach: Reach, tree: tuple[str, Mapping[str, Tree]]) -> None:
        assert spec.command
        self._spec = spec
        self._command = spec.command
        self._reach = reach
        self._tree = tree
        self._protocol = spec.declared.get("protocol")
        self.description = f"Show the output of `{' '.join(spec.declared.get('args', ()))} --help`."
        self.schema: Json = spec.declared.get("input_schema", _NO_ARGUMENTS)

    def job(self, arguments: Json) -> ToolJob:
        if self._protocol == "json":
            return ToolJob(self._command, partial(self._request, arguments), *self._tree)
        command = self._filled(arguments) if self._protocol == "plain" else self._command
        return ToolJob(command, b"", *self._tree)

    def result(self, ending: Ending) -> Result:
        if ending.error_code in _MISHAPS:
            raise ToolError(_MISHAPS[ending.error_code])
        if ending.exit_code is None:
            # The worker is at fault. A verdict reached without the tool would outlive the fault.
            reason = ending.message or "It was stopped."
            code = ending.error_code or ErrorCode.CANCELLED
            raise Failure(code, f"The tool {self._spec.name} did not run. {reason}")
        return Result(json_reply(ending) if self._protocol == "json" else plain_reply(ending))

    def _filled(self, arguments: Json) -> Command:
        program, *rest = self._command.argv
        templates = [text for text, _ in rest]
        needed = {name for template in templates for name in placeholders(template)}
        if missing := sorted(needed - arguments.keys()):
            raise ToolError(f"This tool also needs: {', '.join(missing)}.")
        filled = [(fill(template, arguments), None) for template in templates]
        return self._command._replace(argv=(program, *filled))

    def _request(self, arguments: Json, folders: Folders) -> bytes:
        kit, inputs = self._reach.kit, self._reach.inputs
        scope = {
            name: {
                "path": join(folders.tree, path),
                "kind": inputs[name].kind,
                "nested": {
                    relative(kit.paths[part], inputs[name].folder) or ".": part
                    for part in kit.parts.get(name, ())
                },
            }
            for name, path in kit.paths.items()
        }
        context = {
            "artifactId": self._spec.artifact,
            "artifactPath": scope[self._spec.artifact]["path"],
            "outputDir": folders.output,
            "tmpDir": folders.tmp,
            "scope": scope,
        }
        if paths := self._spec.declared.get("execution_paths"):
            context["executionPaths"] = {path: join(folders.tree, path) for path in paths}
        return as_json({"version": 1, "context": context, "args": arguments}).encode()
