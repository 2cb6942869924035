"""Scanning the project's folder, and explaining what the scan left out."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from platformdirs import user_cache_dir

from artifactize.cli.output import warn
from runs.errors import Refusal
from runs.trees.checkout import Checkout, scan
from runs.trees.limits import Limits

if TYPE_CHECKING:
    from runs.artifacts.problems import Problem

_MOST_NAMED = 5


def scan_root(root: str, limits: Limits, meanwhile: Callable[[], object] = tuple) -> Checkout:
    checkout = scan(root, user_cache_dir("artifactize", appauthor=False), limits, meanwhile)
    if held := checkout.held_back:
        more = f" and {len(held) - _MOST_NAMED:,} more" if len(held) > _MOST_NAMED else ""
        warn(
            f"Held back, as untracked and private: {', '.join(held[:_MOST_NAMED])}{more}. "
            "To include such a file, `git add` it, or write !NAME in the .gitignore beside it. "
            "To silence this, ignore it."
        )
    return checkout


@contextmanager
def explaining_ignored(root: str) -> Iterator[None]:
    """For problems that were found here, and for those that the server reports."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code != "invalid_declarations":
            raise
        from runs.artifacts.problems import InvalidDeclarations, Problem

        problems = cast(list[dict[str, Any]], refusal.extra()["problems"])
        raise InvalidDeclarations(explained(root, Problem(**each)) for each in problems) from None


def explained(root: str, problem: Problem) -> Problem:
    """The planner sees only the Snapshot, so it cannot know that a missing path is on disk."""
    if not problem.missing or not os.path.lexists(path := os.path.join(root, problem.missing)):
        return problem
    cause = "is ignored or has no files" if os.path.isdir(path) else "is ignored"
    return problem._replace(message=f"{problem.message} It is on disk, but {cause}.")
