"""What a Snapshot may hold, so that writing it to a disk can touch nothing outside its folder."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Protocol

from runs.errors import Refusal
from runs.trees.tree import FILE_KINDS, FOLDER, LINK, Entry, Tree, decode, digest_of, encode, join

NAME_BYTES = 255
LINK_TARGET_BYTES = 4095

_is_digest = re.compile(r"[0-9a-f]{64}").fullmatch
_is_plain_name = re.compile(rf"\w[\w. -]{{0,{NAME_BYTES - 1}}}", re.ASCII).fullmatch
_EMPTY_FOLDER = digest_of(encode({}))


class TreeSource(Protocol):
    """The half of a `Source` that following links needs."""

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]: ...


def parse(encoded: bytes) -> Tree:
    """Decode a folder that a client sent, or refuse it."""
    try:
        tree = decode(encoded)
    except UnicodeDecodeError:
        raise Refusal("An encoded folder is not UTF-8.") from None
    except ValueError:
        raise Refusal("An encoded folder needs a name, kind, digest and size an entry.") from None
    for name, entry in tree.items():
        check_name(name, name)
        _check_entry(name, entry)
    if encode(tree) != encoded:
        raise Refusal(
            "An encoded folder is not canonical: it needs each name once and in order, "
            "sizes in plain digits, and a NUL after every field."
        )
    return tree


def is_git_folder(name: str) -> bool:
    """In any case, because many disks do not tell cases apart."""
    return name.lower() == ".git"


def is_utf8(name: str) -> bool:
    """Python decodes the bytes of a name that are not UTF-8 as surrogates."""
    return name.isascii() or not any("\ud800" <= character <= "\udfff" for character in name)


def quoted(path: str) -> str:
    """A path for a message: printable whatever it holds, and never pages long."""
    return repr(path if len(path) <= 300 else f"{path[:150]}…{path[-150:]}")


def check_name(name: str, path: str) -> None:
    """Refuse `path` unless `name`, one of its steps, is safe to create on a disk."""
    if _is_plain_name(name):
        return
    if not name:
        fault = "has an empty name"
    elif name in (".", "..") or is_git_folder(name):
        fault = f"uses the reserved name {name!r}"
    elif "/" in name:
        fault = "has a slash within a name"
    elif not (fault := _text_fault(name, "name", NAME_BYTES)):
        return
    raise Refusal(f"The path {quoted(path)} {fault}.")


def check_target(target: str, path: str) -> None:
    """Refuse the link at `path` unless a disk can hold its target."""
    fault = _text_fault(target, "target", LINK_TARGET_BYTES) if target else "has an empty target"
    if fault:
        raise Refusal(f"The link {quoted(path)} {fault}.")


def check_links(source: TreeSource, root: str, links: Iterable[tuple[str, str]]) -> None:
    """Refuse the first link, given as path and target, that leads out of the tree."""
    resolver = _Resolver(source, root)
    for path, target in links:
        if target.startswith("/"):
            fault = "is absolute"
        elif resolver.leaves_tree(join(path.rpartition("/")[0], target)):
            fault = "leaves the tree"
        else:
            continue
        raise Refusal(
            f"The link {quoted(path)} to {quoted(target)} {fault}. "
            "Make it a relative link within the project, or leave it out."
        )


def _text_fault(text: str, noun: str, allowed_bytes: int) -> str:
    if not is_utf8(text):
        return f"has a {noun} that is not UTF-8"
    if len(text.encode()) > allowed_bytes:
        return f"has a {noun} longer than {allowed_bytes:,} bytes"
    return f"has a NUL in a {noun}" if "\0" in text else ""


def _check_entry(name: str, entry: Entry) -> None:
    kind, ref, size = entry
    is_file = kind in FILE_KINDS
    if kind == LINK:
        check_target(ref, name)
    elif not is_file and kind != FOLDER:
        raise Refusal(f"The entry {quoted(name)} has the unknown kind {quoted(kind)}.")
    elif not _is_digest(ref):
        raise Refusal(f"The entry {quoted(name)} needs a digest of 64 lowercase hex digits.")
    elif kind == FOLDER and ref == _EMPTY_FOLDER:
        raise Refusal(f"The folder {quoted(name)} is empty. A Snapshot leaves empty folders out.")
    if not 0 <= size < (2**63 if is_file else 1):
        raise Refusal(f"The entry {quoted(name)} has an impossible size.")


class _Place(NamedTuple):
    """A folder on the way. One that the tree lacks counts as empty: a command may create it."""

    path: str
    tree: Tree
    parent: "_Place | None"


class _Arrival(NamedTuple):
    """Marks the step at which the link at `path` has been followed to its end."""

    path: str


class _Resolver:
    """Follows paths as the system would, and each link once however long their chains are."""

    def __init__(self, source: TreeSource, root: str) -> None:
        self._source = source
        self._root = root
        self._trees: dict[str, Tree] = {}
        self._destinations: dict[str, _Place | None] = {}

    def leaves_tree(self, path: str) -> bool:
        place = _Place("", self._tree(self._root), None)
        steps: list[str | _Arrival] = [*reversed(path.split("/"))]
        while steps:
            step = steps.pop()
            if isinstance(step, _Arrival):
                self._destinations[step.path] = place
            elif step == "..":
                if place.parent is None:
                    return True
                place = place.parent
            elif step not in ("", "."):
                entry = place.tree.get(step)
                if entry is None or entry.is_file:
                    place = _Place("", {}, place)
                elif entry.kind == FOLDER:
                    place = _Place(join(place.path, step), self._tree(entry.ref), place)
                elif entry.ref.startswith("/"):
                    return True
                elif (link := join(place.path, step)) not in self._destinations:
                    self._destinations[link] = None
                    steps += [_Arrival(link), *reversed(entry.ref.split("/"))]
                elif destination := self._destinations[link]:
                    place = destination
                else:
                    return False  # A loop leads nowhere.
        return False

    def _tree(self, digest: str) -> Tree:
        if digest not in self._trees:
            self._trees.update(self._source.trees([digest]))
        return self._trees[digest]
