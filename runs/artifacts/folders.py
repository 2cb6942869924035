"""A Snapshot's trees in memory. Snapshots share every Folder that they have in common."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from threading import Lock
from weakref import WeakValueDictionary

from runs.trees.tree import FOLDER, LINK, Entry, Source, Tree, digest_of, encode

Landmarks = tuple[tuple[str, Entry], ...]
"""The entries that shape a plan, by path: declarations, links and a few settings files."""

_LANDMARK_ENDINGS = (
    ".artf",
    ".artf.toml",
    ".artf.txt",
    ".artfignore",
    ".artifactizeignore",
    ".gitattributes",
    ".gitmodules",
    "artifactize.json",
    "artifactize.toml",
)


@dataclass(eq=False, slots=True, weakref_slot=True)
class Folder:
    digest: str
    entries: Tree
    children: Mapping[str, "Folder"]
    landmarks: Landmarks = ()
    is_pruned: bool = False
    """Made here, so no Source has it."""
    prunings: dict[Hashable, "Folder"] = field(default_factory=dict)
    matches: dict[Hashable, tuple[str, ...]] = field(default_factory=dict)
    pointers: tuple[str, ...] | None = None
    """The Git LFS pointers below it, once searched for."""

    @classmethod
    def pruned(cls, entries: Tree, children: Mapping[str, "Folder"]) -> "Folder":
        return cls(digest_of(encode(entries)), entries, children, is_pruned=True)

    def descend(self, path: str) -> "Folder":
        """The folder at `path`; an empty one if there is none. Links are not followed."""
        folder = self
        for name in path.split("/") if path else ():
            folder = folder.children.get(name, EMPTY)
        return folder

    def find(self, path: str) -> Entry | None:
        above, _, name = path.rpartition("/")
        return self.descend(above).entries.get(name) if path else Entry(FOLDER, self.digest)


EMPTY = Folder.pruned({}, {})


class FolderLoader:
    """Reads only trees that no Folder still in use has, with one call for each level."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._in_use: WeakValueDictionary[str, Folder] = WeakValueDictionary()
        self._lock = Lock()

    def load(self, root: str) -> Folder:
        folders: dict[str, Folder] = {}
        trees: dict[str, Tree] = {}
        subfolders: dict[str, dict[str, str]] = {}
        level = {root}
        while level:
            with self._lock:
                folders |= {each: known for each in level if (known := self._in_use.get(each))}
            unknown = [digest for digest in level if digest not in folders]
            fetched = self._source.trees(unknown) if unknown else {}
            for digest in unknown:
                tree = trees[digest] = fetched[digest]
                subfolders[digest] = {
                    name: entry.ref for name, entry in tree.items() if entry.kind == FOLDER
                }
            level = {
                child
                for digest in unknown
                for child in subfolders[digest].values()
                if child not in trees
            }
        _assemble(root, trees, subfolders, folders)
        with self._lock:
            self._in_use.update({digest: folders[digest] for digest in trees})
        return folders[root]


def _assemble(
    root: str,
    trees: Mapping[str, Tree],
    subfolders: Mapping[str, Mapping[str, str]],
    folders: dict[str, Folder],
) -> None:
    """Add a Folder for each tree, children first."""
    stack = [root]
    while stack:
        digest = stack.pop()
        if digest in folders:
            continue
        if waiting := [child for child in subfolders[digest].values() if child not in folders]:
            stack += [digest, *waiting]
        else:
            children = {name: folders[child] for name, child in subfolders[digest].items()}
            tree = trees[digest]
            folders[digest] = Folder(digest, tree, children, _landmarks(tree, children))


def _landmarks(tree: Tree, children: Mapping[str, Folder]) -> Landmarks:
    own = [
        # Without a folder's digest, so that an edit inside it changes no landmark.
        (name, Entry(FOLDER, "") if entry.kind == FOLDER else entry)
        for name, entry in tree.items()
        if entry.kind == LINK or name.lower().endswith(_LANDMARK_ENDINGS)
    ]
    below = [
        (f"{name}/{path}", entry)
        for name, child in children.items()
        for path, entry in child.landmarks
    ]
    return (*own, *below)
