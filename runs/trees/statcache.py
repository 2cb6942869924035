"""What the last scan of a checkout saw, and which of it still holds.

Every command pays for this module, so it imports little and keeps each folder as a few strings
that load and compare at once.
"""

import marshal
import os
import stat
import time
import zlib
from collections.abc import Callable
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

from runs.trees.errands import share_out
from runs.trees.tree import digest_of

RACY_NS = 2_000_000_000
"""The coarsest tick of a file system's clock. Two writes this close may get the same stamp."""

_FORMAT = 2
_CHECKSUM_BYTES = 4
_MARSHAL_VERSION = 2  # Later versions can encode equal values differently.
_SETTINGS = ("GIT_CONFIG", "GIT_ATTR_NOSYSTEM", "HOME", "XDG_CONFIG_HOME", "PATH")

Stamp = tuple[int, ...]
"""Mode, size, inode, mtime and ctime. Without the last three it matches no file."""

stamp_of: "attrgetter[Stamp]" = attrgetter(
    "st_mode", "st_size", "st_ino", "st_mtime_ns", "st_ctime_ns"
)


class Folder(NamedTuple):
    """A folder on disk that is not ignored. Empty ones are watched too, though in no Snapshot."""

    stamp: Stamp
    subfolders: list[str]
    held_back: list[str]
    """The names of its untracked files that look private."""
    packed_names: bytes
    """Of its files and links."""
    packed_stamps: bytes
    crlf: dict[str, int]
    """The files that hold a CRLF on disk, with the flags of `runs.trees.contents`."""
    links: dict[str, str]
    file_count: int
    byte_count: int
    digest: str
    encoded: bytes

    def stamps(self) -> dict[str, Stamp]:
        names = os.fsdecode(self.packed_names).split("\0")[:-1]
        return dict(zip(names, marshal.loads(self.packed_stamps), strict=True))


class Cache(NamedTuple):
    settings: str
    rule_files: dict[str, Stamp]
    """The files, present or not, that decide what is ignored and how git would commit the rest."""
    folders: dict[str, Folder]
    """By path, children first."""

    def rules_hold(self, settings: str) -> bool:
        return settings == self.settings and all(
            rule_stamp(path) == stamp for path, stamp in self.rule_files.items()
        )

    def touched_folders(self, root: str, meanwhile: Callable[[], object] = tuple) -> set[str]:
        """The folders in which a name, a file or a link may have changed."""

        def is_touched(path: str) -> bool:
            folder, lstat = self.folders[path], os.lstat
            place = os.fsencode(f"{root}/{path}")
            prefix = place + b"/"
            try:
                stamps = [
                    stamp_of(lstat(prefix + n)) for n in folder.packed_names.split(b"\0")[:-1]
                ]
                return (
                    stamp_of(lstat(place)) != folder.stamp
                    or pack_stamps(stamps) != folder.packed_stamps
                )
            except OSError:
                return True

        paths = list(self.folders)
        files = sum([folder.file_count for folder in self.folders.values()])
        return set(compress(paths, share_out(is_touched, paths, files, meanwhile)))


class Stamper:
    """Takes the stamps of one scan. Take a stamp before reading what it stands for."""

    def __init__(self, rule_files: dict[str, Stamp]) -> None:
        self.rule_files = dict(rule_files)
        self._racy_from = time.time_ns() - RACY_NS

    def stamp(self, place: str) -> Stamp:
        return self._spoil_if_racy(stamp_of(os.lstat(place)))

    def watch(self, *rule_files: str) -> None:
        for place in rule_files:
            self.rule_files.setdefault(place, self._spoil_if_racy(rule_stamp(place)))

    def _spoil_if_racy(self, stamp: Stamp) -> Stamp:
        racy_from = self._racy_from
        is_racy = len(stamp) > 3 and (stamp[3] >= racy_from or stamp[4] >= racy_from)
        return stamp[:2] if is_racy else stamp


def is_unchanged(old: Stamp, new: Stamp) -> bool:
    return old == new and len(old) > 2


def rule_stamp(place: str) -> Stamp:
    try:
        status = os.stat(place)
    except OSError:
        return ()
    # Of a `.git` folder or a null device only the presence counts: their times never rest.
    return stamp_of(status) if stat.S_ISREG(status.st_mode) else (status.st_mode,)


def pack_names(names: list[str]) -> bytes:
    return os.fsencode("\0".join([*names, ""]))


def pack_stamps(stamps: list[Stamp]) -> bytes:
    return marshal.dumps(stamps, _MARSHAL_VERSION)


def settings_digest(limits: tuple[int, ...]) -> str:
    """Stands for all that a scan depends on besides files."""
    variables = sorted(
        (name, os.environ[name]) for name in os.environ if name.startswith(_SETTINGS)
    )
    return digest_of(ascii((limits, variables)).encode())


def cache_file(cache_folder: str, root: str) -> str:
    return os.path.join(cache_folder, f"{digest_of(os.fsencode(root))[:32]}.{_FORMAT}.scan")


def load(file: str) -> Cache:
    """A cache that is missing or damaged counts as empty."""
    try:
        with open(file, "rb", buffering=0) as stream:
            checksum, content = stream.read(_CHECKSUM_BYTES), stream.read()
        if checksum == _checksum(content):
            settings, rule_files, folders = marshal.loads(content)
            return Cache(settings, rule_files, {path: Folder._make(row) for path, row in folders})
    except (OSError, EOFError, ValueError, TypeError):
        pass
    return Cache("", {}, {})


def save(file: str, cache: Cache) -> None:
    """Replace the file in one step, so that a concurrent scan reads one whole cache or another."""
    folders = [(path, tuple(folder)) for path, folder in cache.folders.items()]
    content = marshal.dumps((cache.settings, cache.rule_files, folders), _MARSHAL_VERSION)
    draft = f"{file}.{os.urandom(8).hex()}"
    try:
        _make_cache_folder(os.path.dirname(file))
        with open(draft, "xb") as stream:
            stream.writelines([_checksum(content), content])
        os.replace(draft, file)
    except OSError:
        # A full or read-only disk makes the next scan slower, never wrong.
        if os.path.exists(draft):
            os.remove(draft)


def _make_cache_folder(folder: str) -> None:
    if not os.path.isdir(folder):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        with open(os.path.join(folder, ".gitignore"), "wb") as stream:
            stream.write(b"*\n")  # Inside a checkout, a cache would change every Snapshot.


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)
