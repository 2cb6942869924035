"""Patterns in gitignore syntax. pathspec is loaded only for projects that use some."""

import re
from collections.abc import Callable
from functools import lru_cache

from runs.artifacts.problems import quote
from runs.artifacts.tables import Table, one_line

_ALTERNATIVES = re.compile(r"(?<!\\)\{[^{}]*,[^{}]*\}")
_WINDOWS_SEPARATOR = re.compile(r"[\w*]\\[\w*]")


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Tells whether a path is ignored. A folder's path ends with `/`."""
    from pathspec import GitIgnoreSpec

    # To git both endings mean every folder; pathspec takes `**/` for every file as well.
    lines = [re.sub(r"\*\*/$", "*/", pattern) for pattern in patterns]
    return GitIgnoreSpec.from_lines(lines).match_file


@lru_cache(maxsize=256)
def picker(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Tells whether a file is picked. The last pattern that matches it or its folder decides.

    To git, `!drafts/` would not undo `*.png`.
    """
    rules = [(matcher((each.removeprefix("!"),)), each[0] != "!") for each in reversed(patterns)]
    return lambda path: next((picks for matches, picks in rules if matches(path)), False)


def read_globs(table: Table, key: str) -> tuple[str, ...]:
    """Patterns that pick files: one, or an array in which `!` takes some out again."""
    if isinstance(table.data.get(key), str):
        return tuple(filter(None, [table.text(key, _a_glob)]))
    return table.distinct(key, _a_glob)


def _a_glob(text: str) -> str | None:
    """Git would take these without a word, and match nothing."""
    if text.startswith("#") or text != text.strip():
        return "A pattern cannot start with '#', or start or end with a space."
    if {".", ".."} & set(text.removeprefix("!").split("/")) or "//" in text:
        return f"{quote(text)} has an empty, '.' or '..' step. To anchor it, start it with '/'."
    if _WINDOWS_SEPARATOR.search(text):
        return f"{quote(text)} must have '/' between folders."
    if _ALTERNATIVES.search(text):
        return f"{quote(text)} has braces, which are not expanded. List one pattern for each."
    return one_line(text) or a_pattern(text)


def a_pattern(text: str) -> str | None:
    try:
        matcher((text,))
    except (ValueError, re.error):
        return f"{quote(text)} is not a valid gitignore pattern."
    return None
