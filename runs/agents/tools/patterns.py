"""A model's regular expressions and globs, on RE2: it never backtracks, and releases the GIL."""

import re
from collections.abc import Callable
from typing import Protocol

import re2

from runs.agents.tools.results import ToolError

_LARGEST_PROGRAM = 5000
_GLOB_TOKEN = re.compile(r"(?<![^/{,])\*\*(?:/|$)|\*+|\[[!^]?+\]?+[^\]]*\]|\\.|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:[^/]+/)*", "?": "[^/]"}


class Match(Protocol):
    def start(self) -> int: ...


class Pattern(Protocol):
    def search(self, text: bytes, pos: int = 0) -> Match | None: ...


def line_pattern(source: str, *, ignore_case: bool) -> Pattern:
    """Searches many lines at once, and never matches across two."""
    options = re2.Options()
    options.never_nl = True
    options.case_sensitive = not ignore_case
    return _compiled(f"(?m){source}", options, "RE2 syntax, without lookaround or backreferences")


def glob_matcher(glob: str) -> Callable[[str], bool]:
    source, depth = "", 0
    for mark in _GLOB_TOKEN.finditer(glob):
        token = mark[0]
        if token == "**" and mark.end() == len(glob):
            source += ".*"
        elif token == "{":
            source, depth = source + "(?:", depth + 1
        elif token == "}" and depth:
            source, depth = source + ")", depth - 1
        else:
            source += "|" if token == "," and depth else _translated(token)
    pattern = _compiled(f"(?s)^(?:{source})$", re2.Options(), "*, **, ?, [a-z] and {a,b}")
    return lambda path: pattern.search(path.encode()) is not None


def _translated(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("*"):
        return "[^/]*"
    if token.startswith("[") and len(token) > 1:
        members = token[1:-1].replace("\\", "\\\\").replace("[", "\\[")
        return f"[^{members[1:]}]" if members.startswith("!") else f"[{members}]"
    return re.escape(token[-1])


def _compiled(source: str, options: re2.Options, syntax: str) -> Pattern:
    options.log_errors = False
    options.never_capture = True
    options.max_mem = 1024 * 1024  # re2 keeps the last 128 patterns.
    try:
        compiled = re2.compile(source.encode(), options)
    except re2.error as error:
        reason = error.args[0]
        reason = reason.decode(errors="replace") if isinstance(reason, bytes) else reason
        raise ToolError(f"The pattern is not valid ({reason[:200]}). Use {syntax}.") from None
    # Time is linear in the text, but also in the size of the program.
    if compiled.programsize > _LARGEST_PROGRAM:
        raise ToolError("The pattern is too complex. Use fewer or smaller repetitions.")
    pattern: Pattern = compiled
    return pattern
