"""Storing folders. One is stored only when all that it names is, so no Snapshot is half made."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from django.db import transaction

from runs.database import insert_many
from runs.errors import Refusal
from runs.snapshots.models import Folder
from runs.snapshots.reservations import reserve
from runs.snapshots.store import Store
from runs.trees import rules
from runs.trees.limits import Limits
from runs.trees.tree import FILE_KINDS, FOLDER, LINK, Tree, digest_of, encode, join

_EMPTY = digest_of(encode({}))


class Totals(NamedTuple):
    """Of a folder and everything below it. Links count as files too."""

    files: int
    size: int
    depth: int
    links: int

    def check(self, limits: Limits) -> None:
        limits.check("snapshot_files", self.files, "The Snapshot")
        limits.check("snapshot_bytes", self.size, "The Snapshot")
        limits.check("folder_depth", self.depth, "The Snapshot")


class Missing(NamedTuple):
    trees: list[str]
    blobs: list[str]


def totals_of(store: Store, digests: Iterable[str]) -> dict[str, Totals]:
    """Of those folders that the store has."""
    rows = store.select(Folder, digests, *Totals._fields)
    return {digest: Totals(*totals) for digest, *totals in rows}


def offer_folders(store: Store, encoded: Iterable[bytes], limits: Limits) -> Missing:
    """Store the complete ones among a client's folders, and say what the others lack."""
    offered = {digest_of(each): each for each in encoded}
    new = _reserve_new(store, offered, lambda digest: rules.parse(offered[digest]))
    totals = _measure(store, new)
    for each in totals.values():
        each.check(limits)
    files = [
        (name, ref, size)
        for tree in new.values()
        for name, (kind, ref, size) in tree.items()
        if kind in FILE_KINDS
    ]
    sizes = store.sizes({ref for _, ref, _ in files})
    for name, ref, size in files:
        if size > limits.file_bytes:
            limits.check("file_bytes", size, name)
        if sizes.get(ref, size) != size:
            raise Refusal(f"{name} has {sizes[ref]:,} bytes, not {size:,}.")

    held = {digest for digest in totals if digest not in new}
    complete = {}
    for digest, tree in new.items():
        if all(
            ref in (held if kind == FOLDER else sizes)
            for kind, ref, _ in tree.values()
            if kind != LINK
        ):
            held.add(digest)
            complete[digest] = offered[digest]
    _insert(store, complete, totals)
    return Missing(
        trees=sorted(_subfolders(new) - totals.keys()),
        blobs=list({ref: None for _, ref, _ in files if ref not in sizes}),
    )


def store_folders(store: Store, trees: Mapping[str, Tree], covers: Collection[str] = ()) -> None:
    """Store folders that the server made itself, children first, of blobs that it has.

    `covers` are the digests of those that will name them, which are reserved in the same commit.
    """
    new = _reserve_new(store, trees, trees.__getitem__, covers)
    _insert(store, {digest: encode(tree) for digest, tree in new.items()}, _measure(store, new))


def links_below(store: Store, root: str) -> Iterator[tuple[str, str]]:
    """Each link's path and target. Folders without links are never read."""
    level = [("", root)]
    while level:
        totals = totals_of(store, {digest for _, digest in level})
        level = [(folder, digest) for folder, digest in level if totals[digest].links]
        trees = store.trees({digest for _, digest in level})
        entries = [
            (join(folder, name), entry)
            for folder, digest in level
            for name, entry in trees[digest].items()
        ]
        yield from ((path, entry.ref) for path, entry in entries if entry.kind == LINK)
        level = [(path, entry.ref) for path, entry in entries if entry.kind == FOLDER]


def _reserve_new(
    store: Store,
    digests: Collection[str],
    tree_of: Callable[[str], Tree],
    covers: Collection[str] = (),
) -> dict[str, Tree]:
    """Those that are not stored. From now on, no prune takes any of them or of their parts."""
    while True:
        stored = totals_of(store, digests)
        new = {digest: tree_of(digest) for digest in digests if digest not in stored}
        files = {ref for it in new.values() for kind, ref, _ in it.values() if kind in FILE_KINDS}
        reserve(store, folders=_subfolders(new).union(digests), blobs=files, covers=covers)
        if len(totals_of(store, stored)) == len(stored):
            return new


def _subfolders(trees: Mapping[str, Tree]) -> set[str]:
    return {ref for tree in trees.values() for kind, ref, _ in tree.values() if kind == FOLDER}


def _measure(store: Store, new: Mapping[str, Tree]) -> dict[str, Totals]:
    """The totals of new folders, as far as they are known, and of their stored subfolders."""
    totals = totals_of(store, _subfolders(new) - new.keys())
    for digest, tree in new.items():
        files = size = depth = links = 0
        for name, entry in tree.items():
            if entry.kind != FOLDER:
                files, size, links = files + 1, size + entry.size, links + (entry.kind == LINK)
            elif entry.ref == _EMPTY:
                raise Refusal(f"The folder {name} is empty. A Snapshot has no empty folders.")
            elif below := totals.get(entry.ref):
                files, size, links = files + below.files, size + below.size, links + below.links
                depth = max(depth, below.depth + 1)
            elif entry.ref in new:
                raise Refusal(f"Send the folder {name} before the one that holds it.")
        totals[digest] = Totals(files, size, depth, links)
    return totals


def _insert(store: Store, encoded: Mapping[str, bytes], totals: Mapping[str, Totals]) -> None:
    rows = [
        {"project_id": store.project_id, "digest": digest, "encoded": encoded[digest]}
        | totals[digest]._asdict()
        for digest in sorted(encoded)
    ]
    if rows:
        with transaction.atomic():
            insert_many(Folder, rows, "ON CONFLICT DO NOTHING")
