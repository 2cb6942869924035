"""The files of one workspace: what should be there, and keeping it so."""

import hashlib
import marshal
import os
import stat
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from time import sleep

from runs.trees.tree import EXECUTABLE, FOLDER, LINK, Entry
from runs.workspaces.launcher.tracing import Links
from runs.workspaces.launcher.watching import Watcher
from runs.workspaces.reads import UNTRACED, Extent, Reads
from runs.workspaces.removal import remove

_FOLDER_MODE = 0o755
_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
_APPEND = os.O_WRONLY | os.O_APPEND | os.O_NOFOLLOW

Stamp = bytes
Description = dict[str, Entry | set[str] | None]
"""Files by their paths, and the names in each listed folder by its path and a slash."""

_stamped = attrgetter("st_mtime_ns", "st_ctime_ns", "st_ino", "st_mode", "st_size")


def stamp_of(status: os.stat_result) -> Stamp:
    """In a third of a tuple's memory. Later versions of marshal may write equal tuples apart."""
    return marshal.dumps(_stamped(status), 2)


class Checkout:
    """The Snapshot in `tree`, beside empty `home`, `tmp` and `output` folders, and nothing else.

    Changes come in rounds: `change` or `inspect`, then `write` for what is wanted, then `settle`.
    Paths are absolute inside this class, and relative to the Snapshot's root outside it.
    """

    def __init__(self, workspace: str, watcher: Watcher) -> None:
        self.version = 0
        """Rises with each change of Snapshot."""
        self._workspace = workspace
        self._prefix = f"{workspace}/tree/"
        self._watcher = watcher
        self._folders: dict[str, None] = {}  # An ordered set: parents come first.
        self._entries: dict[str, Entry] = {}  # Files and links.
        self._stamps: dict[str, Stamp] = {}  # The entries that are on disk.
        self._missing: defaultdict[str, set[str]] = defaultdict(set)  # The others, by digest.
        self._link_paths: set[str] = set()
        self._links = Links(())
        self._links_are_current = True
        self._new_folders: list[str] = []
        self._new_entries: list[str] = []
        os.makedirs(os.path.dirname(workspace), 0o700, exist_ok=True)
        for name in ("", "/tree", "/home", "/tmp", "/output"):
            self._add_folder(workspace + name)
        self.settle()

    def wanted(self) -> dict[str, int]:
        """The length of each blob that has yet to be written."""
        return {digest: self._entries[min(paths)].size for digest, paths in self._missing.items()}

    def change(self, removed: list[str], added: Iterable[tuple[str, str, str, int]]) -> None:
        self.inspect()  # So that no path below leads through a link.
        self.version += 1
        self._links_are_current = False
        for name in reversed(removed):
            self._drop(self._prefix + name)
        for name, kind, ref, size in added:
            if kind == FOLDER:
                self._add_folder(self._prefix + name)
            else:
                self._add_entry(self._prefix + name, Entry(kind, ref, size))

    def write(self, digest: str, content: bytes, offset: int = 0) -> None:
        """Add a blob, or its next piece, to every missing file that has that digest."""
        paths = self._missing.pop(digest, ())
        for path in paths:
            kind, _, size = self._entries[path]
            mode = 0o755 if kind == EXECUTABLE else 0o644
            descriptor = os.open(path, _APPEND if offset else _CREATE, mode)
            try:
                written = os.write(descriptor, content)
                while written < len(content):
                    written += os.write(descriptor, content[written:])
                status = os.fstat(descriptor)
            finally:
                os.close(descriptor)
            if status.st_size == size:
                self._stamps[path] = stamp_of(status)
                self._new_entries.append(path)
            else:
                self._missing[digest].add(path)

    def settle(self) -> None:
        """From here on, whatever happens to the files is someone else's doing."""
        if self._new_entries:
            self._await_clock_tick()
        if not self._links_are_current and not self._missing:
            self._links, self._links_are_current = Links(self._link_paths), True
            self._missing.clear()  # An emptied dict keeps its size, and is as slow to go through.
        self._watcher.watch(self._new_folders, self._new_entries, self._folders)
        self._new_folders, self._new_entries = [], []
        self._watcher.take()

    def inspect(self) -> list[str]:
        """Remove all that was created or touched. Returns the entries that really differed."""
        suspects, _, complete, misses_links = self._watcher.take()
        if misses_links or not complete or not self._folders.keys().isdisjoint(suspects):
            suspects.update(self._strangers(), self._restamped())
        elif not suspects:
            return []
        changed = []
        for path in suspects:
            # Only our own folders are known not to be links.
            if path in self._folders or os.path.dirname(path) not in self._folders:
                continue
            entry = self._entries[path] if self._stamps.pop(path, None) else None
            if entry and not _matches(path, entry):
                changed.append(path.removeprefix(self._prefix))
            remove(path)
            if entry:
                self._add_entry(path, entry)
        self.settle()
        return changed

    def reads(self) -> Reads:
        """What was read since the last `inspect`."""
        touched, opened, complete, misses_links = self._watcher.peek()
        if not complete or (misses_links and not self._folders.keys().isdisjoint(touched)):
            return Reads(extent=Extent.WHOLE) if sys.platform == "linux" else UNTRACED
        if misses_links:  # Linking a file changes its ctime.
            touched = touched.union(self._restamped())
        # A file that was moved or linked can be read under its new name, unseen.
        files = {path for path in opened | touched if path in self._entries}
        files.update(self._links.brought_to_life())
        folders = {path for path in opened if path in self._folders}
        folders = {path for path in folders if f"{path}/".startswith(self._prefix)}
        files |= self._links.leading_to(files | folders)
        return Reads(self._relative(files), self._relative(folders))

    def describe(self, reads: Reads) -> Description:
        """What each of the reads finds now."""
        found: Description = {name: self._entries.get(self._prefix + name) for name in reads.files}
        listings: dict[str, set[str]] = {f"{name}/": set() for name in reads.folders}
        for path in chain(self._entries, self._folders) if listings else ():
            folder, _, name = path.removeprefix(self._prefix).rpartition("/")
            if (listing := listings.get(f"{folder}/")) is not None:
                listing.add(name)
        return found | listings

    def outline(self, reads: Reads) -> set[tuple[str, str]]:
        """What file times cannot tell of the reads: which files exist, and where links lead."""
        read = (self._prefix + name for name in reads.files)
        paths = self._entries.keys() & read if reads.extent is Extent.EXACT else self._entries
        links = self._link_paths
        return {(path, self._entries[path].ref if path in links else "") for path in paths}

    def additions(self) -> list[str]:
        """What was created in `tree` and `home`, each by its topmost path."""
        kept = self._prefix, f"{self._workspace}/home/"
        return [path for path in self._strangers() if path.startswith(kept)]

    def has_room_for(self, path: str) -> bool:
        is_taken = path in self._entries or path in self._folders
        return not is_taken and os.path.dirname(path) in self._folders

    def outlive_second(self, names: list[str]) -> None:
        """Wait until a new file's time is in a later second than any of these files'."""
        stamps = filter(None, (self._stamps.get(self._prefix + name) for name in names))
        seconds = {marshal.loads(stamp)[0] // 10**9 for stamp in stamps}
        while self._file_time() // 10**9 in seconds:
            sleep(0.01)

    def _relative(self, paths: set[str]) -> frozenset[str]:
        return frozenset(path[len(self._prefix) :] for path in paths)

    def _restamped(self) -> Iterator[str]:
        """The files that are not as we left them."""
        for path, stamp in self._stamps.items():
            status = _status(path)
            if status is None or stamp_of(status) != stamp:
                yield path

    def _strangers(self) -> Iterator[str]:
        """Put every folder back, and yield the paths in them that we did not make."""
        for folder in self._folders:
            _restore_folder(folder)
            self._new_folders.append(folder)  # It may be another one of the same name.
            for name in os.listdir(folder):
                path = f"{folder}/{name}"
                if path not in self._stamps and path not in self._folders:
                    yield path

    def _add_folder(self, path: str) -> None:
        os.mkdir(path, _FOLDER_MODE)
        self._folders[path] = None
        self._new_folders.append(path)

    def _add_entry(self, path: str, entry: Entry) -> None:
        self._entries[path] = entry
        if entry.kind == LINK:
            os.symlink(entry.ref, path)
            self._link_paths.add(path)
            self._stamps[path] = stamp_of(os.lstat(path))
            self._new_entries.append(path)
        else:
            self._missing[entry.ref].add(path)

    def _drop(self, path: str) -> None:
        if path in self._folders:
            del self._folders[path]
            os.rmdir(path)
            return
        digest = self._entries.pop(path).ref
        self._link_paths.discard(path)
        if self._stamps.pop(path, None):
            os.unlink(path)
        else:
            self._missing[digest].remove(path)
            if not self._missing[digest]:
                del self._missing[digest]

    def _await_clock_tick(self) -> None:
        """File times are coarse: an edit in the same tick as our write would keep its stamp."""
        start = self._file_time()
        while self._file_time() == start:
            sleep(0.001)

    def _file_time(self) -> int:
        os.utime(self._workspace)
        return os.stat(self._workspace).st_ctime_ns


def _status(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return None


def _restore_folder(path: str) -> None:
    status = _status(path)
    if status is None or not stat.S_ISDIR(status.st_mode):
        remove(path)
        os.makedirs(path, _FOLDER_MODE)
    elif stat.S_IMODE(status.st_mode) != _FOLDER_MODE:
        os.chmod(path, _FOLDER_MODE)


def _matches(path: str, entry: Entry) -> bool:
    """Whether `path` would enter a Snapshot as `entry`."""
    status = _status(path)
    if status is None:
        return False
    if entry.kind == LINK:
        return stat.S_ISLNK(status.st_mode) and os.readlink(path) == entry.ref
    if not stat.S_ISREG(status.st_mode) or status.st_size != entry.size:
        return False
    if bool(status.st_mode & stat.S_IXUSR) != (entry.kind == EXECUTABLE):
        return False
    if not status.st_mode & stat.S_IRUSR:
        os.chmod(path, status.st_mode | stat.S_IRUSR)
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == entry.ref
