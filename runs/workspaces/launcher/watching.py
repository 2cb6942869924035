"""Learning from inotify which paths were touched, to save looking at all of them."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _ANY = flags.ATTRIB | flags.DELETE_SELF | flags.MOVE_SELF | flags.DONT_FOLLOW
    _FOLDER = _ANY | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
    # A write through mmap shows only as CLOSE_WRITE.
    _FILE = _ANY | flags.MODIFY | flags.CLOSE_WRITE


class Touched(NamedTuple):
    paths: set[str]
    complete: bool
    """If not, any other path may have been touched too."""


class Watcher:
    """Watches each file too, since its folder hears nothing of a write through a hard link."""

    def __init__(self, max_watches: int) -> None:
        self._max_watches = max_watches
        self._paths: dict[int, str] = {}
        self._inotify: INotify | None = None
        if sys.platform == "linux":
            with suppress(OSError):  # A user may have only so many instances.
                self._inotify = INotify()

    def watch(self, folders: Iterable[str], files: Iterable[str]) -> None:
        if self._inotify is None:
            return
        try:
            for paths, mask in ((folders, _FOLDER), (files, _FILE)):
                for path in paths:
                    self._paths[self._inotify.add_watch(path, mask)] = path
        except OSError:
            self.close()
        if len(self._paths) > self._max_watches:
            self.close()

    def take(self) -> Touched:
        """What was touched since the last call."""
        if self._inotify is None:
            return Touched(set(), complete=False)
        paths, complete = set(), True
        for watch, mask, _, name in self._inotify.read(timeout=0):
            if mask & flags.Q_OVERFLOW:
                complete = False
            elif path := self._paths.get(watch):
                paths.add(f"{path}/{name}" if name else path)
                if mask & flags.IGNORED:
                    del self._paths[watch]
        return Touched(paths, complete)

    def close(self) -> None:
        """Give every watch back. From here on, no answer is complete."""
        if self._inotify is not None:
            self._inotify.close()
        self._inotify = None
        self._paths.clear()
