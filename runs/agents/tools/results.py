"""What comes of a tool call."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from runs.agents.conversation import Part
from runs.agents.tools.text import excerpt


class Result(NamedTuple):
    parts: Sequence[Part]
    seen: Collection[str] = ()
    """The Snapshot paths of the files whose content it shows. A name is not content."""


class ToolError(Exception):
    """Tells the model how to do better. Words that are not ours go in `data`."""

    def __init__(self, advice: str, data: str = "") -> None:
        super().__init__(f"{advice}\n{excerpt(data)}" if data else advice)
