"""What the demo's scripted model says. It is no AI: it looks for a few words, and says so."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from runs.agents.conversation import Json
from runs.agents.review.brief import ANSWER_TOOL

READ, SEARCH = "read_guide", "grep_guide"
WORDS = r"\b(simply|obviously|easily)\b"
"""As in the instruction of the sample's `guide/tone`."""
_MATCH = re.compile(r"^(.+?:\d+)\|(.*)", re.MULTILINE)


class Move(NamedTuple):
    text: str
    tool: str = ""
    arguments: Json | None = None


def next_move(tools: Collection[str], results: Sequence[str]) -> Move:
    """`results` are those of its calls so far."""
    if not {READ, SEARCH} <= set(tools) or any(text.startswith("Error") for text in results):
        return Move("I am a script that can only check the demo's guide/brewing.md.")
    if not results:
        return Move(
            "I am a script, not an AI. First I read the guide.", READ, {"path": "brewing.md"}
        )
    if len(results) == 1:
        search = {"pattern": WORDS, "glob": "*.md", "caseInsensitive": True}
        return Move("My one rule: no “simply”, “obviously” or “easily”.", SEARCH, search)
    if lines := [f"{place}: {line}" for place, line in _MATCH.findall(results[-1])]:
        why = "Scripted check: the guide says “simply”, “obviously” or “easily”. Drop the word."
        return Move("", ANSWER_TOOL, {"verdict": "RED", "rationale": why, "lines": lines})
    why = "Scripted check: the guide never says “simply”, “obviously” or “easily”."
    return Move("", ANSWER_TOOL, {"verdict": "GREEN", "rationale": why})
