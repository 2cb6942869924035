"""A review's transcript as a conversation. A model's words stay behind a bar, and pose as none."""

import json
from collections.abc import Iterable, Iterator

from artifactize.cli.output import bold, dim, say_all
from artifactize.cli.views.lines import Line, quoted
from artifactize.cli.views.words import dotted
from runs.agents.conversation import Json
from runs.agents.transcript import Entry, readable
from runs.wording import tokens

_SPEAKERS = {"system": "System", "prompt": "Prompt", "thought": "Thinking", "message": "Model"}


def show_transcript(events: Iterable[Json]) -> None:
    say_all(transcript_lines(events))


def transcript_lines(events: Iterable[Json]) -> list[Line]:
    return [line for entry in readable(events) for line in _lines(entry)]


def _lines(entry: Entry) -> Iterator[Line]:
    match entry.kind:
        case "usage":
            yield [dim(dotted(entry.name, entry.usage and tokens(entry.usage._asdict())))]
            yield []
        case "tool":
            arguments = json.dumps(entry.input, ensure_ascii=False)
            outcome = "" if entry.status == "completed" else entry.status
            yield [bold("Tool"), " ", entry.name, " ", arguments, "  ", dim(outcome)]
        case kind:
            yield [bold(_SPEAKERS.get(kind) or entry.name.capitalize())]
    yield from map(quoted, entry.text.rstrip().splitlines())
