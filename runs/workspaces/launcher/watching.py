"""Learning from inotify which paths were opened, and which were touched."""

import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

if sys.platform == "linux":
    from inotify_simple import INotify, flags

    _ANY = flags.ATTRIB | flags.DELETE_SELF | flags.MOVE_SELF | flags.DONT_FOLLOW
    _FOLDER = _ANY | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO | flags.OPEN
    # A write through mmap shows only as CLOSE_WRITE.
    _FILE = _ANY | flags.MODIFY | flags.CLOSE_WRITE
    # Plain numbers, since an enum is slow and these are tested for every event.
    _OPEN, _IGNORED, _OVERFLOW = int(flags.OPEN), int(flags.IGNORED), int(flags.Q_OVERFLOW)


class Events(NamedTuple):
    touched: set[str]
    opened: set[str]
    complete: bool
    """If not, any other path may have been touched or opened too."""
    misses_links: bool = False
    """Any file may have been given another name, and been read or written by it."""


class Watcher:
    """Watches each file too, since its folder hears nothing of a write through a hard link.

    If that takes more than its `share` of watches, it watches the folders. A command that
    `is_enclosed` can make links nowhere else, and so has made none as long as it has touched
    nothing in them.
    """

    def __init__(self, max_watches: int, share: int, *, is_enclosed: bool) -> None:
        self._max_watches, self._share = max_watches, share
        self._is_enclosed = is_enclosed
        self._watches_files = True
        self._paths: dict[int, str] = {}
        self._events = Events(set(), set(), complete=True)
        self._inotify = _new_instance()

    def watch(
        self, folders: Iterable[str], files: Collection[str], all_folders: Iterable[str]
    ) -> None:
        """Add the new `folders` and `files`. What has happened so far may be forgotten."""
        if self._inotify is None:
            return
        if not self._watches_files:
            self._add(folders, _FOLDER | _FILE)
        elif not (self._add(folders, _FOLDER) and self._add_files(files)):
            self.close()
            self._inotify, self._watches_files = _new_instance(), False
            self._add(all_folders, _FOLDER | _FILE)

    def _add_files(self, files: Collection[str]) -> bool:
        return len(self._paths) + len(files) <= self._share and self._add(files, _FILE)

    def _add(self, paths: Iterable[str], mask: int) -> bool:
        """Unless all of them fit, it closes."""
        if self._inotify is not None:
            with suppress(OSError):
                for path in paths:
                    self._paths[self._inotify.add_watch(path, mask)] = path
                if len(self._paths) <= self._max_watches:
                    return True
        self.close()
        return False

    def drain(self) -> None:
        """Empty the kernel's queue, which is short."""
        if self._inotify is None:
            return
        touched, opened, *_ = self._events
        for watch, mask, _, name in self._inotify.read(timeout=0):
            if mask & _OVERFLOW:
                self._events = Events(touched, opened, complete=False)
            elif path := self._paths.get(watch):
                (opened if mask & _OPEN else touched).add(f"{path}/{name}" if name else path)
                if mask & _IGNORED:
                    del self._paths[watch]

    def peek(self) -> Events:
        """What happened since the last `take`."""
        self.drain()
        if self._inotify is None:
            return Events(set(), set(), complete=False)
        if not self._watches_files and (self._events.touched or not self._is_enclosed):
            return self._events._replace(misses_links=True)
        return self._events

    def take(self) -> Events:
        events = self.peek()
        self._events = Events(set(), set(), complete=True)
        return events

    def close(self) -> None:
        """Give every watch back. From here on, no answer is complete."""
        if self._inotify is not None:
            self._inotify.close()
        self._inotify = None
        self._paths.clear()


def share_of_watches(max_watches: int, slots: int) -> int:
    """Else one large workspace could leave the next none, even for its folders."""
    with suppress(OSError), open("/proc/sys/fs/inotify/max_user_watches") as setting:
        max_watches = min(max_watches, int(setting.read()))
    return max_watches // (slots + 1)


def _new_instance() -> "INotify | None":
    if sys.platform == "linux":
        with suppress(OSError):  # A user may have only so many.
            return INotify()
    return None
