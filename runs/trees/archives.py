"""A tar, tar.gz or zip as a Snapshot. Nothing is unpacked to a disk or held whole in memory."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256

from runs.errors import LimitExceeded, Refusal
from runs.trees.limits import Limits
from runs.trees.members import HARD_LINK, Member, is_from_git, members_of
from runs.trees.rules import check_links, check_name, check_target, is_git_folder, quoted
from runs.trees.tree import FOLDER, LINK, Entry, Tree, build

# Folders, long names and left-out members are no files, yet cost time and memory. Each name
# is charged its length and an overhead, from an allowance in step with `snapshot_files`.
_NAME_OVERHEAD = 256
_ALLOWANCE_A_FILE = 768
_SPARE_FILES = 10_000
_EXPORT_IGNORE = re.compile(rb"^[^#\n][^\n]*[ \t]export-ignore(?!\S)", re.MULTILINE)


@dataclass(frozen=True)
class Archive:
    root: str
    trees: Mapping[str, Tree]
    """By digest, children first."""
    _blobs: Mapping[str, Member]

    def contents(self, wanted: Collection[str]) -> Iterator[tuple[str, Iterator[bytes]]]:
        """Each wanted blob once, with its pieces. Read those before taking the next blob."""
        digests = set(wanted)
        for digest, member in self._blobs.items():
            if digest in digests:
                yield digest, member.pieces()


def read_archive(body: bytes, limits: Limits) -> Archive:
    """Check every header, and only then hash the files."""
    listing = _Listing(limits)
    for member in members_of(body):
        listing.add(member)

    entries: dict[str, Entry] = {}
    blobs: dict[str, Member] = {}
    for path, member in listing.members.items():
        if member.kind == HARD_LINK:
            entries[path] = entries[member.target]
        elif member.kind == LINK:
            entries[path] = Entry(LINK, member.target)
        else:
            digest = _digest(member)
            entries[path] = Entry(member.kind, digest, member.size)
            blobs.setdefault(digest, member)
    _refuse_exports(body, listing.members)

    root, trees = build(entries)
    links = ((path, entry.ref) for path, entry in entries.items() if entry.kind == LINK)
    check_links(_Trees(trees), root, links)
    return Archive(root, trees, blobs)


def _refuse_exports(body: bytes, members: Mapping[str, Member]) -> None:
    """What git leaves out of a release, such as tests, is often just what has to be judged."""
    for path, member in members.items():
        if path.rpartition("/")[2] != ".gitattributes":
            continue
        if _EXPORT_IGNORE.search(next(member.pieces(), b"")) and is_from_git(body):
            raise Refusal(
                f"`git archive` has left files out, as export-ignore in {quoted(path)} tells it "
                "to. Send all of them: git ls-files -z | tar --null -T - -c"
            )


def _digest(member: Member) -> str:
    hasher = sha256()
    for piece in member.pieces():
        hasher.update(piece)
    return hasher.hexdigest()


def _steps(name: str) -> list[str]:
    steps = [step for step in name.split("/") if step not in ("", ".")]
    if name.startswith("/") or ".." in steps:
        raise Refusal(f"The archive's path {quoted(name)} leaves the tree.")
    return steps


class _Listing:
    """The files and links of an archive by path, refused as soon as they break a rule."""

    def __init__(self, limits: Limits) -> None:
        self.members: dict[str, Member] = {}
        self._limits = limits
        self._folders = {""}
        self._bytes = 0
        self._allowance = (limits.snapshot_files + _SPARE_FILES) * _ALLOWANCE_A_FILE

    def add(self, member: Member) -> None:
        self._charge(member.name + member.target)
        steps = _steps(member.name)
        path = "/".join(steps)
        if any(map(is_git_folder, steps)):
            self._count_bytes(member.size)  # To skip them, a tar.gz must still expand them.
            return
        depth = len(steps) if member.kind == FOLDER else len(steps) - 1
        self._limits.check("folder_depth", depth, f"The path {quoted(path)}")
        if member.kind == FOLDER:
            self._add_folder(path)
        else:
            self._add_file(path, member)

    def _add_file(self, path: str, member: Member) -> None:
        folder, _, name = path.rpartition("/")
        check_name(name, path)
        if path in self.members:
            raise Refusal(f"The archive holds {quoted(path)} twice.")
        if path in self._folders:
            raise _clash(path)
        self._add_folder(folder)
        if member.kind == LINK:
            check_target(member.target, path)
        elif member.kind == HARD_LINK:
            member = self._with_original(member)
        self.members[path] = member
        self._limits.check("file_bytes", member.size, f"The file {quoted(path)}")
        self._limits.check("snapshot_files", len(self.members), "The archive")
        self._count_bytes(member.size)

    def _add_folder(self, path: str) -> None:
        while path not in self._folders:
            if path in self.members:
                raise _clash(path)
            parent, _, name = path.rpartition("/")
            check_name(name, path)
            self._charge(path)
            self._folders.add(path)
            path = parent

    def _with_original(self, hard_link: Member) -> Member:
        original = "/".join(_steps(hard_link.target))
        if original not in self.members:
            raise Refusal(
                f"The hard link {quoted(hard_link.name)} names {quoted(hard_link.target)}, "
                "which is not a file earlier in the archive."
            )
        return hard_link._replace(target=original, size=self.members[original].size)

    def _count_bytes(self, size: int) -> None:
        self._bytes += size
        self._limits.check("snapshot_bytes", self._bytes, "The archive")

    def _charge(self, name: str) -> None:
        self._allowance -= len(name) + _NAME_OVERHEAD
        if self._allowance < 0:
            raise LimitExceeded(
                "The archive is past the limit snapshot_files: it lists more folders and names "
                f"than {self._limits.snapshot_files:,} files need."
            )


def _clash(path: str) -> Refusal:
    return Refusal(f"The archive holds {quoted(path)} both as a folder and as a file or link.")


@dataclass(frozen=True)
class _Trees:
    by_digest: Mapping[str, Tree]

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        return {digest: self.by_digest[digest] for digest in digests}
