"""A folder on disk as a Snapshot."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property

from runs.errors import Refusal
from runs.trees import statcache
from runs.trees.limits import Limits
from runs.trees.statcache import Folder
from runs.trees.tree import Tree, decode, join


class Checkout:
    """The Snapshot that a scan found. Its files stay on disk until they are asked for."""

    def __init__(
        self, folder: str, folders: Mapping[str, Folder], previous: Mapping[str, Folder]
    ) -> None:
        self.folder = folder
        self.root = folders[""].digest
        self.changed = "" not in previous or previous[""].digest != self.root
        self.is_first = not previous
        """No earlier scan of this folder is remembered."""
        self._folders = folders
        self._previous = previous
        self._paths: dict[str, str] = {}
        self._unindexed = self._files()

    @cached_property
    def fresh_trees(self) -> list[str]:
        """The folders that the previous scan did not have, children first."""
        known = _encoded_trees(self._previous)
        return [digest for digest in self._encoded if digest not in known]

    @property
    def fresh_files(self) -> dict[str, int]:
        """The sizes of the blobs that their folders did not have in the previous scan."""
        fresh: dict[str, int] = {}
        for path, folder in self._folders.items():
            before = self._previous[path].encoded if path in self._previous else b""
            if folder.file_count and folder.encoded != before:
                known = {entry.ref for entry in decode(before).values()}
                new = (entry for entry in decode(folder.encoded).values() if entry.ref not in known)
                fresh.update((entry.ref, entry.size) for entry in new if entry.is_file)
        return fresh

    @property
    def held_back(self) -> list[str]:
        """The untracked files that were left out because they look private."""
        folders = self._folders.items()
        return sorted(join(path, name) for path, folder in folders for name in folder.held_back)

    @property
    def all_trees(self) -> list[str]:
        """Children first."""
        return list(self._encoded)

    def encoded(self, digest: str) -> bytes:
        return self._encoded[digest]

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        return {digest: decode(self._encoded[digest]) for digest in digests}

    def blobs(self, digests: Collection[str]) -> Mapping[str, bytes]:
        return {digest: b"".join(self.pieces(digest)) for digest in digests}

    def path_of(self, digest: str) -> str:
        """The path, within the Snapshot, of a file with this digest."""
        while digest not in self._paths:
            if (file := next(self._unindexed, None)) is None:
                raise KeyError(digest)
            self._paths.setdefault(*file)
        return self._paths[digest]

    def pieces(self, digest: str) -> Iterator[bytes]:
        """A file's Snapshot bytes. If it has changed, a Refusal comes before its last piece."""
        from runs.trees.contents import checked_pieces

        path = self.path_of(digest)
        folder, _, name = path.rpartition("/")
        return checked_pieces(self.folder, path, digest, self._folders[folder].crlf.get(name, 0))

    @cached_property
    def _encoded(self) -> dict[str, bytes]:
        return _encoded_trees(self._folders)

    def _files(self) -> Iterator[tuple[str, str]]:
        """Digests with their paths. Fresh folders lead, since their files are the ones wanted."""
        fresh = set(self.fresh_trees)
        for path, folder in sorted(self._folders.items(), key=lambda it: it[1].digest not in fresh):
            for name, entry in decode(folder.encoded).items():
                if entry.is_file:
                    yield entry.ref, join(path, name)


def scan(
    folder: str, cache_folder: str, limits: Limits, meanwhile: Callable[[], object] = tuple
) -> Checkout:
    """Take a Snapshot of `folder`, reading only what changed since the last scan.

    `meanwhile` is called if other processes can go on with the scan while it runs.
    """
    root = os.path.realpath(folder)
    if not os.path.isdir(root):
        raise Refusal(f"{folder!r} is not a folder.")
    cache_file = statcache.cache_file(cache_folder, root)
    previous = statcache.load(cache_file)
    settings = statcache.settings_digest(limits)
    touched = previous.touched_folders(root, meanwhile) if previous.rules_hold(settings) else None
    if touched is not None and not touched:
        return Checkout(root, previous.folders, previous.folders)

    # An unchanged checkout does not pay for these imports.
    from runs.trees.rescan import rescan
    from runs.trees.rules import check_links

    rule_files, folders = rescan(root, previous, touched, limits)
    checkout = Checkout(root, folders, previous.folders)
    check_links(checkout, checkout.root, _links(folders))
    statcache.save(cache_file, statcache.Cache(settings, rule_files, folders))
    return checkout


def _encoded_trees(folders: Mapping[str, Folder]) -> dict[str, bytes]:
    return {f.digest: f.encoded for path, f in folders.items() if f.encoded or not path}


def _links(folders: Mapping[str, Folder]) -> Iterator[tuple[str, str]]:
    for path, folder in folders.items():
        for name, target in folder.links.items():
            yield join(path, name), target
