"""Survivors at their lines in a file."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from runs.agents.tools.text import lines_of
from runs.convergence.types import Survivor
from runs.convergence.views.passages import Line, passages


class Annotated(NamedTuple):
    """Some lines, and the Findings that follow them."""

    lines: list[Line]
    findings: list[Survivor]


def by_file(survivors: Sequence[Survivor]) -> dict[str, list[Survivor]]:
    files = defaultdict(list)
    for survivor in survivors:
        if location := survivor["location"]:
            files[location["file"]].append(survivor)
    return dict(files)


def annotated(text: str, survivors: Sequence[Survivor]) -> list[Annotated]:
    """Those that name no line of the text come before it."""
    lines, at_line = lines_of(text), defaultdict(list)
    for survivor in survivors:
        line = survivor["location"]["line"] if survivor["location"] else None
        at_line[line if line and line <= len(lines) else 0].append(survivor)
    opening = [Annotated([], at_line.pop(0))] if 0 in at_line else []
    return opening + [
        Annotated(passage, at_line.get(passage[-1].number, []))
        for passage in passages(lines, set(at_line))
    ]
