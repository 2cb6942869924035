"""The Merkle tree that names a Snapshot.

A blob's digest is the SHA-256 of its bytes, and a folder's that of its encoded entries. Digests
are stored with Receipts, so the encoding can never change.
"""

from collections.abc import Collection, Iterator, Mapping
from hashlib import sha256
from itertools import repeat
from typing import NamedTuple, Protocol

FILE = "f"
EXECUTABLE = "x"
LINK = "l"
FOLDER = "d"
FILE_KINDS = FILE, EXECUTABLE


class Entry(NamedTuple):
    kind: str
    ref: str
    """The digest of a file or folder, or the target of a link."""
    size: int = 0
    """A file's length in bytes; 0 for folders and links."""

    @property
    def is_file(self) -> bool:
        return self.kind in FILE_KINDS


Tree = Mapping[str, Entry]
"""One folder's entries by name. Only a root can be empty."""


class Source(Protocol):
    """Somewhere to read trees and blobs from. Ask for many at once: a call may be a query."""

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]: ...

    def blobs(self, digests: Collection[str]) -> Mapping[str, bytes]: ...


def digest_of(content: bytes) -> str:
    return sha256(content).hexdigest()


def encode(tree: Tree) -> bytes:
    """Four NUL-terminated fields an entry, in the order of the names' code points."""
    return "".join(
        [f"{name}\0{kind}\0{ref}\0{size}\0" for name, (kind, ref, size) in sorted(tree.items())]
    ).encode()


def decode(encoded: bytes) -> Tree:
    fields = encoded.decode().split("\0")[:-1]
    rows = zip(fields[1::4], fields[2::4], map(int, fields[3::4]), strict=True)
    # `Entry(*row)`, without a call to Python for each.
    return dict(zip(fields[::4], map(tuple.__new__, repeat(Entry), rows), strict=True))


def join(folder: str, name: str) -> str:
    """Paths are relative and use `/`; the root is the empty path."""
    return f"{folder}/{name}" if folder and name else folder or name


def build(entries: Mapping[str, Entry]) -> tuple[str, dict[str, Tree]]:
    """Nest entries, given by path. Returns the root's digest and the new trees, children first."""
    folders: dict[str, dict[str, Entry]] = {"": {}}
    for path, entry in entries.items():
        folder, _, name = path.rpartition("/")
        ancestor = folder
        while ancestor not in folders:
            folders[ancestor] = {}
            ancestor = ancestor.rpartition("/")[0]
        folders[folder][name] = entry
    trees: dict[str, Tree] = {}
    for folder in sorted(folders, reverse=True):
        digest = digest_of(encode(folders[folder]))
        trees[digest] = folders[folder]
        if folder:
            parent, _, name = folder.rpartition("/")
            folders[parent][name] = Entry(FOLDER, digest)
    return digest, trees


def find(source: Source, root: str, path: str) -> Entry | None:
    """The entry at `path`. Links are not followed."""
    entry: Entry | None = Entry(FOLDER, root)
    for name in path.split("/") if path else ():
        if entry is None or entry.kind != FOLDER:
            return None
        entry = source.trees([entry.ref])[entry.ref].get(name)
    return entry


def walk(source: Source, root: str) -> Iterator[tuple[str, Entry]]:
    """Every entry below `root` with its path, folders before what they hold."""
    return ((path, new) for path, _, new in compare(source, None, root) if new)


def compare(
    source: Source, old_root: str | None, new_root: str | None
) -> Iterator[tuple[str, Entry | None, Entry | None]]:
    """Each path that differs, with its old and new entry, folders before what they hold."""
    level = [("", old_root, new_root)] if old_root != new_root else []
    while level:
        trees = source.trees({digest for _, *pair in level for digest in pair if digest})
        below = []
        for folder, old_digest, new_digest in level:
            old_tree = trees[old_digest] if old_digest else {}
            new_tree = trees[new_digest] if new_digest else {}
            for name in {**old_tree, **new_tree}:
                old, new = old_tree.get(name), new_tree.get(name)
                if old != new:
                    path = join(folder, name)
                    yield path, old, new
                    if _folder_digest(old) or _folder_digest(new):
                        below.append((path, _folder_digest(old), _folder_digest(new)))
        level = below


def _folder_digest(entry: Entry | None) -> str | None:
    return entry.ref if entry and entry.kind == FOLDER else None
