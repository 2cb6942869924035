"""What `init` finds. Names come later: until then, each thing is known by its folder."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

TESTED, PAGES, IMAGES = "tested.py", "pages.py", "images.py"
"""The scripts in `checks`."""


class Setup(NamedTuple):
    kind: str
    folder: str
    commands: tuple[str, ...]
    inputs: tuple[str, ...]
    toolchain: tuple[str, ...]
    path: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()


class Check(NamedTuple):
    """A runtime Eval."""

    name: str
    title: str
    script: str
    args: tuple[str, ...] = ()
    setup: Setup | None = None
    cwd: str | None = None
    cache: tuple[str, ...] = ()


class Subject(NamedTuple):
    """A package, or a folder of pages or images."""

    kind: str
    folder: str
    name: str
    check: Check | None
    """None for a package in which no tests were found."""
    needs: tuple[str, ...] = ()
    """The folders of the packages that it depends on, also by way of others."""
    protect: tuple[str, ...] = ()
    each: tuple[str, ...] = ()
    """Patterns for the files that a person could review one at a time."""


def running(*args: str, setup: Setup, cwd: str | None = None, cache: Iterable[str] = ()) -> Check:
    return Check("tests", "Its tests pass", TESTED, args, setup, cwd, tuple(cache))


def needed_by(folder: str, direct: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """Each comes after what it needs itself, cycles aside."""
    ordered: list[str] = []
    seen = {folder}
    stack = [(folder, iter(sorted(direct[folder])))]
    while stack:
        following = next((each for each in stack[-1][1] if each not in seen), None)
        if following is None:
            ordered.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(sorted(direct[following]))))
    return tuple(ordered[:-1])
