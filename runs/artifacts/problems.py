"""What is wrong with a project's declarations, and where."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from runs.errors import Refusal

MOST_SUGGESTIONS = 50
"""A search for a near miss is slow, so the Problems after these go without."""
_LONGEST_QUOTE = 80


class Problem(NamedTuple):
    file: str
    line: int
    key: str
    """The dotted TOML key; empty when the whole file is meant."""
    message: str
    missing: str | None = None
    """The path that the Snapshot lacks, if that is the cause."""

    def __str__(self) -> str:
        return ": ".join(filter(None, [f"{self.file}:{self.line}", self.key, self.message]))


class InvalidDeclarations(Refusal):
    code = "invalid_declarations"

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: problem[:2])
        super().__init__("\n".join(map(str, self.problems)))

    def extra(self) -> dict[str, object]:
        return {"problems": [problem._asdict() for problem in self.problems]}


def quote(text: str) -> str:
    """A user's text, safe and short enough to stand in a one-line message."""
    shown = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"
    return f'"{shown if shown.isprintable() else repr(shown)[1:-1]}"'


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append that names the nearest choice, or nothing if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word[:_LONGEST_QUOTE].casefold(), by_folded, n=1)
    return f" Did you mean {quote(by_folded[nearest[0]])}?" if nearest else ""
