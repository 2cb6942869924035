"""From what inotify saw to what a command read."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator


class Links:
    """Where a Snapshot's links lead. Following one leaves no event, so it has to be inferred."""

    def __init__(self, links: Iterable[str]) -> None:
        self._by_target: defaultdict[str, list[str]] = defaultdict(list)
        self._dangling: list[str] = []
        for link in links:
            if os.path.exists(link):
                self._by_target[os.path.realpath(link)].append(link)
            else:
                self._dangling.append(link)

    def brought_to_life(self) -> list[str]:
        """The dangling links that now lead to something that a setup or the command made."""
        return list(filter(os.path.exists, self._dangling))

    def leading_to(self, paths: Collection[str]) -> set[str]:
        """Every link through which one of the paths may have been reached."""
        found: set[str] = set()
        seen: set[str] = set()
        pending = list(paths) if self._by_target else []
        while pending:
            for place in _upwards(pending.pop()):
                if place in seen:
                    break
                seen.add(place)
                links = self._by_target.get(place, ())
                found.update(links)
                pending += links
        return found


def _upwards(path: str) -> Iterator[str]:
    while path:
        yield path
        path = path.rpartition("/")[0]
