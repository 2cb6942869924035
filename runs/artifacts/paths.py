"""Snapshot paths: relative, with `/`; the root is the empty path."""

import posixpath
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from runs.artifacts.problems import quote
from runs.artifacts.tables import CONTROL
from runs.trees.tree import join

MAX_LENGTH = 4096
_MOST_LINKS = 40


def a_path(text: str) -> str | None:
    if len(text) > MAX_LENGTH:
        return f"A path may have {MAX_LENGTH:,} characters at most."
    if _is_clean(text):
        return None
    cleaned = posixpath.normpath(text.replace("\\", "/"))
    hint = f" Did you mean {quote(cleaned)}?" if _is_clean(cleaned) else ""
    return f"{quote(text)} must be a relative path with '/' and no empty, '.' or '..' step.{hint}"


def a_path_or_dot(text: str) -> str | None:
    return None if text == "." else a_path(text)


def _is_clean(text: str) -> bool:
    return not ("\\" in text or CONTROL.search(text) or {"", ".", ".."} & set(text.split("/")))


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def lineage(path: str) -> Iterator[str]:
    """`path`, then each folder above it, ending with the root."""
    while path:
        yield path
        path = parent(path)
    yield ""


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def relative(path: str, start: str) -> str:
    """The way from the folder `start` to `path`."""
    climb = ""
    while not is_within(path, start):
        start, climb = parent(start), climb + "../"
    return climb + path[len(start) :].lstrip("/")


class Route(NamedTuple):
    links: tuple[str, ...]
    end: str | None
    """None if the links loop or leave the Snapshot."""


def follow(path: str, links: Mapping[str, str]) -> Route:
    """Where `path` leads on a disk with these links, and which of them it passes."""
    if not links:
        return Route((), path)
    passed: list[str] = []
    here, ahead = "", path.split("/")[::-1]
    while ahead:
        step = ahead.pop()
        if step == "..":
            if not here:
                return Route(tuple(passed), None)
            here = parent(here)
        elif step not in ("", "."):
            there = join(here, step)
            if there not in links:
                here = there
                continue
            passed.append(there)
            if links[there].startswith("/") or len(passed) > _MOST_LINKS:
                return Route(tuple(passed), None)
            ahead.extend(links[there].split("/")[::-1])
    return Route(tuple(passed), here)
