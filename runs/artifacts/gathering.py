"""The files of a Snapshot that patterns pick out."""

import re
from collections.abc import Iterable, Iterator, Mapping

from runs.artifacts.coverage import Coverage
from runs.artifacts.folders import Folder
from runs.artifacts.globs import picker
from runs.artifacts.paths import follow, parent
from runs.trees.tree import join

_SEARCHES_PER_FOLDER = 32
_SPECIAL = re.compile(r"[*?\[\\]")


def matching(folder: Folder, patterns: tuple[str, ...], path: str = "") -> tuple[str, ...]:
    """The files and links below `folder`, which the patterns know as `path`."""
    if (known := folder.matches.get((patterns, path))) is not None:
        return known
    picks = picker(patterns)
    found: list[str] = []
    for name in sorted(folder.entries):
        if child := folder.children.get(name):
            found += matching(child, patterns, join(path, name))
        elif picks(below := join(path, name)):
            found.append(below)
    if len(folder.matches) >= _SEARCHES_PER_FOLDER:
        folder.matches.clear()
    folder.matches[patterns, path] = known = tuple(found)
    return known


def gather(root: Folder, patterns: tuple[str, ...], links: Mapping[str, str]) -> set[str]:
    """What matches, and all that it leads to. A link cannot take a file out of a pattern."""
    if not patterns:
        return set()
    found = set(matching(root, patterns))
    for entrance in {each for pattern in patterns for each in _entrances(pattern, links)}:
        passed, end = follow(entrance, links)
        if not passed or end is None:
            continue
        behind = matching(root.descend(end), patterns, entrance)
        found.update(join(end, path[len(entrance) + 1 :]) for path in behind)
        found.update(passed if behind else ())
    return with_destinations(found, root, links)


def unmatched(
    root: Folder, patterns: tuple[str, ...], links: Mapping[str, str]
) -> Iterator[tuple[int, str]]:
    for index, pattern in enumerate(patterns):
        if pattern[0] != "!" and not gather(root, (pattern,), links):
            yield index, pattern


def with_destinations(paths: Iterable[str], root: Folder, links: Mapping[str, str]) -> set[str]:
    """With the links among them followed, and those in the folders that links lead to."""
    found = set(paths)
    unfollowed = [path for path in found if path in links]
    followed = set(unfollowed)
    while unfollowed:
        passed, end = follow(unfollowed.pop(), links)
        found.update(passed)
        if end is not None:
            found.add(end)
            landmarks = {join(end, path) for path, _ in root.descend(end).landmarks}
            unfollowed += (inside := [path for path in landmarks - followed if path in links])
            followed.update(inside)
    return found


def exactly(paths: Iterable[str], folder: str = "") -> Coverage:
    return Coverage(folder, frozenset(paths), frozenset())


def _entrances(pattern: str, links: Iterable[str]) -> list[str]:
    """The paths through which a pattern may match a file whose real path it does not."""
    if "/" not in pattern:
        return []
    start = _SPECIAL.split(pattern.lstrip("/"))[0]
    return [parent(start), *(link for link in links if link.startswith(start))]
