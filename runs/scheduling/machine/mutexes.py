"""Mutex tags. Two conflict when they are equal or one is an ancestor: `db` and `db:main`."""

from collections.abc import Iterable, Iterator

Resource = tuple[str, ...]
"""Anything that an attempt holds while it runs."""


def taken_by(project: str, tags: Iterable[str]) -> Iterator[Resource]:
    """Holding `db:main` also marks `db` as having something held below it."""
    for tag in tags:
        yield ("mutex", project, tag)
        yield from (("below", project, ancestor) for ancestor in _ancestors(tag))


def conflicting_with(project: str, tags: Iterable[str]) -> Iterator[Resource]:
    for tag in tags:
        yield ("below", project, tag)
        yield from (("mutex", project, each) for each in (*_ancestors(tag), tag))


def _ancestors(tag: str) -> list[str]:
    return [tag[:index] for index, character in enumerate(tag) if character == ":"]
