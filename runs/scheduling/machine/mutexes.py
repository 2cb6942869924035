"""Mutex tags. Two conflict when they are equal or one is an ancestor: `db` and `db:main`."""

from collections import Counter
from collections.abc import Iterable

Tag = tuple[str, ...]


def tags_of(project: str, mutex: Iterable[str]) -> tuple[Tag, ...]:
    return tuple((project, *tag.split(":")) for tag in mutex)


class Mutexes:
    def __init__(self, held: Iterable[Tag] = ()) -> None:
        self._held: Counter[Tag] = Counter()
        self._held_below: Counter[Tag] = Counter()
        self.take(held)

    def is_free(self, tag: Tag) -> bool:
        return not self._held_below[tag] and not any(self._held[each] for each in _lineage(tag))

    def take(self, tags: Iterable[Tag]) -> None:
        for tag in tags:
            self._held[tag] += 1
            self._held_below.update(_lineage(tag))

    def release(self, tags: Iterable[Tag]) -> None:
        for tag in tags:
            self._held -= Counter([tag])
            self._held_below -= Counter(_lineage(tag))


def _lineage(tag: Tag) -> list[Tag]:
    return [tag[:length] for length in range(1, len(tag) + 1)]
