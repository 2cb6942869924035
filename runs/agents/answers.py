"""Finding the one answer in a reply. Nothing is ever read out of prose."""

import json
import re
from collections.abc import Sequence

from runs.agents.conversation import Json, Objections
from runs.agents.strict_json import object_in
from runs.agents.wire.dialogue import Call

MAX_OBJECTIONS = 5
MAX_OBJECTION_LENGTH = 500
BROKEN_ARGUMENTS = "The arguments were not one valid JSON object."

_THINKING = re.compile(r"\s*<think>.*?</think>", re.DOTALL)
_FENCED = re.compile(r"(`{3,8})(?:json)?(.*)\1", re.DOTALL | re.IGNORECASE)


def without_thinking(text: str) -> str:
    """Some servers leave a model's thinking at the start of its message."""
    thinking = _THINKING.match(text)
    return text[thinking.end() :].lstrip() if thinking else text


def answer_in(text: str) -> Json | None:
    """The object that a message consists of, bare or in one fence."""
    text = without_thinking(text).strip()
    fenced = _FENCED.fullmatch(text)
    return object_in(fenced[2] if fenced else text)


def sole_answer(text: str, submissions: Sequence[Call]) -> Json:
    """What a final message and the calls to the answer tool agree on. Raises Objections."""
    answers = [call.arguments for call in submissions if call.arguments is not None]
    if len(answers) < len(submissions):
        raise Objections([BROKEN_ARGUMENTS])
    if (written := answer_in(text)) is not None:
        answers.append(written)
    if not answers:
        raise Objections(["The message was neither a tool call nor exactly one JSON object."])
    # Compared as text, because Python holds that true equals 1.
    if len({json.dumps(answer, sort_keys=True) for answer in answers}) > 1:
        raise Objections(["The reply held answers that differ. Give exactly one."])
    return answers[0]


def foremost(objections: Objections) -> list[str]:
    return [cause[:MAX_OBJECTION_LENGTH] for cause in objections.causes[:MAX_OBJECTIONS]]


def repair_request(objections: Objections, answer_tool: str) -> str:
    causes = "".join(f"- {cause}\n" for cause in foremost(objections))
    return f"Your answer was not accepted:\n{causes}Call {answer_tool} again. This is the last try."
