"""What a workspace is sent. A Run fills all of its own at once, so they share each read."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from threading import Lock
from typing import Any, TypeVar, cast

from runs.artifacts.memo import Memo
from runs.trees.tree import FOLDER, Source, compare
from runs.workspaces.disk import bytes_on_disk
from runs.workspaces.launcher.messages import Change, Sizes

T = TypeVar("T")

LARGE_BYTES = 1024 * 1024
_BATCH_BYTES = 2 * 1024 * 1024
_BATCH_BLOBS = 900
_KEPT = 16
"""A workspace that falls further behind than this many reads makes its own."""


class Supplies:
    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0
        self._reads: Memo[Hashable, tuple[Lock, list[Any]]] = Memo(_KEPT)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """All is forgotten once nobody is left."""
        with self._lock:
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._reads = Memo(_KEPT)

    def once(self, key: Hashable, read: Callable[[], T]) -> T:
        """If `read` fails, the next who wants it tries for itself."""
        with self._lock:
            reading, result = self._reads.recall(key, lambda: (Lock(), []))
        with reading:
            if not result:
                result.append(read())
            return cast(T, result[0])


def difference(source: Source, old_root: str | None, new_root: str) -> tuple[Change, Sizes, int]:
    """With the blobs that it needs, and the bytes that it adds on disk."""
    change, wanted, growth = Change([], []), {}, 0
    for path, old, new in compare(source, old_root, new_root):
        if old and new and old.kind == new.kind == FOLDER:
            continue
        if old:
            growth -= bytes_on_disk(old)
            change.removed.append(path)
        if new:
            growth += bytes_on_disk(new)
            change.added.append((path, *new))
            if new.is_file:
                wanted[new.ref] = new.size
    return change, wanted, growth


def batches_of(wanted: Sizes) -> Iterator[list[str]]:
    """Each large blob alone, and the small ones in groups of bounded number and size."""
    batch: list[str] = []
    total = 0
    for digest, size in wanted.items():
        if size > LARGE_BYTES:
            yield [digest]
            continue
        if len(batch) == _BATCH_BLOBS or total + size > _BATCH_BYTES:
            yield batch
            batch, total = [], 0
        batch.append(digest)
        total += size
    if batch:
        yield batch
