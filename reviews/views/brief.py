"""What a reviewer is asked: the instruction, the Artifacts that it names, and their tools."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reviews.review import path_of
from reviews.tools import Tool, plan_for, tools_of
from runs.artifacts.references import references
from runs.models import Request, Run


class Piece(NamedTuple):
    text: str
    path: str | None = None
    """In the Snapshot, if the text is a reference."""


class Brief:
    def __init__(self, run: Run, requests: Sequence[Request]) -> None:
        self._requests = requests
        plan = self._plan = plan_for(run)
        self._paths = {name: each.path for name, each in plan.artifacts.items()} if plan else {}
        first = requests[0] if requests else None
        self._text: str = first.criteria.get("payload", {}).get("instruction", "") if first else ""
        self._file = path_of(first) if first else ""

    def instruction(self) -> Iterator[Piece]:
        reached = 0
        for name, start, end in references(self._text):
            yield Piece(self._text[reached:start])
            if name == "file" and self._file:
                is_alone = len(self._requests) == 1
                yield Piece(self._file, self._file) if is_alone else Piece("each file")
            else:
                yield Piece(name, self._paths.get(name))
            reached = end
        yield Piece(self._text[reached:])

    def artifacts(self) -> list[Piece]:
        """The target, then those that the instruction names."""
        targets = (each.eval.partition("/")[0] for each in self._requests[:1])
        names = dict.fromkeys([*targets, *(each.name for each in references(self._text))])
        return [Piece(name, self._paths[name]) for name in names if name in self._paths]

    def tools(self) -> list[Tool]:
        return tools_of(self._plan, self._requests[0]) if self._plan and self._requests else []
