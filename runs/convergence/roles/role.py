"""What the two roles share: their tools, and how others' words get into a prompt."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol

from runs.agents.conversation import Json, Objections, Part, Tool, ToolOutput
from runs.agents.tools.text import as_json, fence, file_name, lines_of, numbered
from runs.agents.tools.values import Unfit, tamed
from runs.convergence.rules.findings import Finding
from runs.convergence.rules.items import Item

_SLOT = re.compile(r"\{(item|finding)\}")


class Tools(Protocol):
    """A Toolbox is one."""

    @property
    def tools(self) -> Sequence[Tool]: ...

    async def call(self, name: str, arguments: Json) -> ToolOutput: ...


class Role:
    """Half of a Task. It remembers what the model said, so make one for each attempt."""

    def __init__(self, sections: Sequence[str], tools: Tools | None, instruction: str) -> None:
        self._toolbox = tools
        self.tools: Sequence[Tool] = tools.tools if tools else ()
        criteria = ["# What the team asks of the item", instruction] if instruction else []
        self.opening: Sequence[Part] = ["\n\n".join([*criteria, *sections])]

    async def call(self, tool: str, arguments: Json) -> ToolOutput:
        if self._toolbox is None:
            return ToolOutput(["There is no such tool."], is_error=True)
        return await self._toolbox.call(tool, arguments)


def filled(template: str, slots: Mapping[str, str]) -> str:
    """In one pass, so that a slot's name in an item stays as it is."""
    return _SLOT.sub(lambda slot: slots.get(slot[1], slot[0]), template)


def shown_item(item: Item) -> str:
    heading = f"File: {file_name(item.name)}"
    return fence("\n".join([heading, *numbered(lines_of(item.text))]))


def shown_findings(*findings: Finding) -> str:
    return fence("\n".join(as_json(finding.as_json()) for finding in findings))


def bounded(answer: Json, most_bytes: int) -> Json:
    """Raises Objections."""
    try:
        return tamed(answer, most_bytes)
    except Unfit as error:
        raise Objections([str(error)]) from None
