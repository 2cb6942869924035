"""Patterns in gitignore syntax. pathspec is loaded only for projects that use some."""

import re
from collections.abc import Callable
from functools import lru_cache

from runs.artifacts.problems import quote


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Tells whether a path is ignored. A folder's path ends with `/`."""
    from pathspec import GitIgnoreSpec

    # To git both endings mean every folder; pathspec takes `**/` for every file as well.
    lines = [re.sub(r"\*\*/$", "*/", pattern) for pattern in patterns]
    return GitIgnoreSpec.from_lines(lines).match_file


def a_pattern(text: str) -> str | None:
    try:
        matcher((text,))
    except (ValueError, re.error):
        return f"{quote(text)} is not a valid gitignore pattern."
    return None
