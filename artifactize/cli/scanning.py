"""Scanning the project's folder, and explaining what the scan left out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from platformdirs import user_cache_dir

from runs.errors import Refusal
from runs.trees.checkout import Checkout, scan
from runs.trees.limits import Limits


def scan_root(root: str, limits: Limits) -> Checkout:
    return scan(root, user_cache_dir("artifactize", appauthor=False), limits)


@contextmanager
def explaining_ignored(root: str) -> Iterator[None]:
    """The planner sees only the Snapshot, so it cannot know that a missing path is on disk."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code != "invalid_declarations":
            raise
        from runs.artifacts.problems import InvalidDeclarations, Problem

        problems = cast(list[dict[str, Any]], refusal.extra()["problems"])
        raise InvalidDeclarations(
            Problem(**{**each, "message": each["message"] + _why_absent(root, each["missing"])})
            for each in problems
        ) from None


def _why_absent(root: str, missing: str | None) -> str:
    if not missing or not os.path.lexists(path := os.path.join(root, missing)):
        return ""
    if os.path.isdir(path):
        return " It is on disk, but is ignored or has no files. See .gitignore."
    return " It is on disk, but is ignored. See .gitignore."
