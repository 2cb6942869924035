"""One attempt at a review, cut to what a page can carry."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from runs.agents.conversation import Json
from runs.agents.transcript import Entry, readable
from runs.models import Execution

MOST_ENTRIES = 200
MOST_CHARACTERS = 16_000


class Excerpt(NamedTuple):
    text: str
    omitted: int

    @classmethod
    def of(cls, text: str) -> "Excerpt":
        text = text.rstrip()
        return cls(text[:MOST_CHARACTERS], max(len(text) - MOST_CHARACTERS, 0))


class Turn(NamedTuple):
    number: int
    """Its place in the whole conversation, by which a live update finds an open fold again."""
    entry: Entry

    @property
    def said(self) -> Excerpt:
        return Excerpt.of(self.entry.text)

    @property
    def arguments(self) -> Excerpt:
        given = self.entry.input  # Text, if the model wrote no valid JSON.
        return Excerpt.of(
            given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        )

    @property
    def usage(self) -> dict[str, int] | None:
        return self.entry.usage._asdict() if self.entry.usage else None


class Conversation(NamedTuple):
    attempt: int
    attempts: range
    turns: list[Turn]
    """The last ones."""


def attempt_of(execution: Execution, asked: str | None) -> int:
    """The last, unless an earlier one is asked for."""
    return next((n for n in range(1, execution.attempt) if str(n) == asked), execution.attempt)


def conversation_of(execution: Execution, asked: str | None) -> Conversation:
    attempt = attempt_of(execution, asked)
    turns = last_turns(execution.transcript(attempt))
    return Conversation(attempt, range(1, execution.attempt + 1), turns)


def last_turns(events: Iterable[Json]) -> list[Turn]:
    return [Turn(*each) for each in enumerate(readable(events))][-MOST_ENTRIES:]
