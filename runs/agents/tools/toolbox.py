"""The tools of one conversation, and what the model has seen through them."""

import asyncio
from itertools import islice

from runs.agents.conversation import Json, Tool, ToolOutput
from runs.agents.tools.builtin import Builtin
from runs.agents.tools.commands import CommandTool, RunCommand, covered_tree
from runs.agents.tools.kit import ToolSpec
from runs.agents.tools.portable import portable
from runs.agents.tools.reach import Reach
from runs.agents.tools.results import Result, ToolError
from runs.agents.tools.values import Unfit, tamed
from runs.artifacts.problems import suggest
from runs.artifacts.schemas import value_errors
from runs.artifacts.views import OWN_NAME

_ARGUMENT_BYTES = 64 * 1024
_MOST_ERRORS = 5


class Toolbox:
    """A Reach can be shared between conversations. A Toolbox cannot."""

    def __init__(self, reach: Reach, run_command: RunCommand) -> None:
        self.seen: set[str] = set()
        """The Snapshot paths of the files of which the model has seen content."""
        self.examined: set[str] = set()
        """The Artifacts that it has seen otherwise: by their commands, or as the graph."""
        self._reach = reach
        self._run_command = run_command
        self._specs = {spec.name: spec for spec in reach.kit.tools}
        tree = covered_tree(reach) if any(spec.command for spec in reach.kit.tools) else ("", {})
        self._tools = {
            spec.name: CommandTool(spec, reach, tree) if spec.command else Builtin(spec, reach)
            for spec in reach.kit.tools
        }
        self.tools = [self._offered(spec) for spec in reach.kit.tools]

    async def call(self, name: str, arguments: Json) -> ToolOutput:
        """Raises Failure only if the worker could not start a command."""
        try:
            result = await self._use(name, arguments)
        except (ToolError, Unfit) as error:
            return ToolOutput([str(error)], is_error=True)
        self._note(self._specs[name], result)
        return ToolOutput(result.parts or ["The tool succeeded, and printed nothing."])

    async def _use(self, name: str, arguments: Json) -> Result:
        if (tool := self._tools.get(name)) is None:
            raise ToolError(f"There is no such tool.{suggest(name, self._tools)}")
        arguments = await asyncio.to_thread(_checked, tool, arguments)
        if isinstance(tool, Builtin):
            return await asyncio.to_thread(tool.run, arguments)
        ending = await self._run_command(tool.job(arguments))
        return await asyncio.to_thread(tool.result, ending)

    def _note(self, spec: ToolSpec, result: Result) -> None:
        self.seen.update(result.seen)
        if spec.builtin == "graph":
            inputs = self._reach.inputs
            self.examined.update(name for name in inputs if inputs[name].kind == "graph")
        elif spec.builtin is None and result.parts:
            self.examined.add(spec.artifact)

    def _offered(self, spec: ToolSpec) -> Tool:
        tool = self._tools[spec.name]
        description = spec.declared.get("description", tool.description)
        return Tool(spec.name, description.replace(OWN_NAME, spec.artifact), portable(tool.schema))


def _checked(tool: Builtin | CommandTool, arguments: Json) -> Json:
    arguments = tamed(arguments, _ARGUMENT_BYTES)
    if isinstance(tool, Builtin):  # Models often write null for an argument that they leave out.
        arguments = {name: value for name, value in arguments.items() if value is not None}
    if errors := list(islice(value_errors(tool.schema, arguments), _MOST_ERRORS)):
        names = ", ".join(sorted(tool.schema.get("properties", ()))) or "none"
        raise ToolError("\n".join([*errors, f"The arguments of this tool are: {names}."]))
    return arguments
