"""Bringing a stat cache up to date: list, stamp, check the limits, hash, and nest."""

import stat
from collections.abc import Collection, Mapping
from functools import partial

from runs.trees.contents import TO_LF, Content, hash_file, hash_with_lf, read_link, unreadable
from runs.trees.errands import share_out
from runs.trees.limits import Limits
from runs.trees.listing import Lister, Listing, RulesChanged
from runs.trees.policy import Policy
from runs.trees.rules import check_target, quoted
from runs.trees.statcache import (
    Cache,
    Folder,
    Stamp,
    Stamper,
    is_unchanged,
    pack_names,
    pack_stamps,
)
from runs.trees.tree import EXECUTABLE, FILE, FOLDER, LINK, Entry, decode, digest_of, encode, join

_BYTES_LIKE_A_FILE = 8192
"""Hashing this many takes as long as opening a file."""


def rescan(
    root: str, previous: Cache, touched: Collection[str] | None, limits: Limits
) -> tuple[dict[str, Stamp], dict[str, Folder]]:
    """The new rule files and folders. `touched` is None when the rules may have changed."""
    try:
        return _Rescan(root, previous, touched, limits).run()
    except RulesChanged:
        return _Rescan(root, previous, None, limits).run()


class _Draft:
    """A folder whose files are being looked at again."""

    def __init__(self, listing: Listing, stamps: dict[str, Stamp]) -> None:
        self.listing = listing
        self.stamps = stamps
        self.byte_count = sum([each[1] for each in stamps.values() if stat.S_ISREG(each[0])])
        self.entries: dict[str, Entry] = {}
        self.crlf: dict[str, int] = {}

    def put(self, name: str, kind: str, content: Content) -> None:
        digest, size, crlf = content
        self.entries[name] = Entry(kind, digest, size)
        if crlf:
            self.crlf[name] = crlf

    def finish(self, subfolders: Mapping[str, Entry]) -> Folder:
        encoded = encode({**self.entries, **subfolders})
        return Folder(
            stamp=self.listing.stamp,
            subfolders=self.listing.subfolders,
            held_back=self.listing.held_back,
            packed_names=pack_names(list(self.stamps)),
            packed_stamps=pack_stamps(list(self.stamps.values())),
            crlf=self.crlf,
            links={name: entry.ref for name, entry in self.entries.items() if entry.kind == LINK},
            file_count=len(self.stamps),
            byte_count=self.byte_count,
            digest=digest_of(encoded),
            encoded=encoded,
        )


class _Rescan:
    def __init__(
        self, root: str, previous: Cache, touched: Collection[str] | None, limits: Limits
    ) -> None:
        self._root = root
        self._limits = limits
        self._previous = previous.folders
        self._rules_hold = touched is not None
        self._touched = touched or ()
        self._known = previous.folders if self._rules_hold else {}
        self._stamper = Stamper(previous.rule_files if self._rules_hold else {})
        self._policy = Policy(
            root, self._stamper, self._known.keys() - _with_parents(self._touched)
        )
        self._undecided_crlf: dict[str, int] = {}
        self._unread: list[tuple[str, _Draft, str, str]] = []
        """Each file's path, folder, name and kind."""

    def run(self) -> tuple[dict[str, Stamp], dict[str, Folder]]:
        if not self._rules_hold:
            self._policy.watch_surroundings()
        lister = Lister(self._root, self._known, self._stamper, self._policy, self._limits)
        found = lister.list_folders(self._touched)
        listings = [(path, each) for path, each in found.items() if isinstance(each, Listing)]
        stamps = share_out(self._stamp_files, listings, sum(len(it.files) for _, it in listings))
        drafts = {
            path: _Draft(listing, dict(zip(listing.files, own, strict=True)))
            for (path, listing), own in zip(listings, stamps, strict=True)
        }
        folders = {
            path: drafts[path] if isinstance(each, Listing) else each
            for path, each in found.items()
        }
        total = sum([folder.byte_count for folder in folders.values()])
        self._limits.check("snapshot_bytes", total, f"The folder {quoted(self._root)}")
        for path, draft in drafts.items():
            self._recall_files(path, draft)
        self._read_files()
        self._settle_line_endings(drafts)
        return self._stamper.rule_files, self._nest(folders)

    def _stamp_files(self, listed: tuple[str, Listing]) -> list[Stamp]:
        folder, listing = listed
        stamps, most_bytes = [], self._limits.file_bytes
        for name in listing.files:
            try:
                stamps.append(stamp := self._stamper.stamp(f"{self._root}/{folder}/{name}"))
            except OSError as error:
                raise unreadable(join(folder, name), error) from error
            if stamp[1] > most_bytes:
                self._limits.check("file_bytes", stamp[1], f"The file {quoted(join(folder, name))}")
        return stamps

    def _recall_files(self, folder: str, draft: _Draft) -> None:
        """Take over the files that have not changed, and note the others as unread."""
        old = self._previous.get(folder)
        old_stamps, old_entries = (old.stamps(), decode(old.encoded)) if old else ({}, {})
        for name, stamp in draft.stamps.items():
            path = join(folder, name)
            mode = stamp[0]
            old_stamp = old_stamps.get(name, ())
            if stat.S_ISLNK(mode):
                kind = LINK
            elif self._rules_hold and old_stamp[:1] == (mode,):
                kind = old_entries[name].kind  # So that a mere edit asks git nothing.
            else:
                kind = self._policy.kind(folder, path, EXECUTABLE if mode & stat.S_IXUSR else FILE)

            if kind == LINK:
                target = read_link(self._root, path, stored_as_file=not stat.S_ISLNK(mode))
                check_target(target, path)
                draft.entries[name] = Entry(LINK, target)
            elif old and is_unchanged(old_stamp, stamp) and (entry := old_entries[name]).is_file:
                crlf = old.crlf.get(name, 0)
                draft.put(name, kind, (entry.ref, entry.size, crlf))
                if crlf and not self._rules_hold:
                    self._undecided_crlf[path] = crlf
            else:
                self._unread.append((path, draft, name, kind))

    def _read_files(self) -> None:
        paths = [path for path, _, _, _ in self._unread]
        size = sum([draft.stamps[name][1] for _, draft, name, _ in self._unread])
        worth = len(paths) + size // _BYTES_LIKE_A_FILE
        contents = share_out(partial(hash_file, self._root), paths, worth)
        for (path, draft, name, kind), content in zip(self._unread, contents, strict=True):
            draft.put(name, kind, content)
            if crlf := content[2]:
                self._undecided_crlf[path] = crlf

    def _settle_line_endings(self, drafts: Mapping[str, _Draft]) -> None:
        converted = self._policy.converted(self._undecided_crlf)
        for path, crlf in self._undecided_crlf.items():
            if (path in converted) != bool(crlf & TO_LF):
                folder, _, name = path.rpartition("/")
                content = (
                    hash_with_lf(self._root, path, crlf)
                    if path in converted
                    else hash_file(self._root, path)
                )
                drafts[folder].put(name, drafts[folder].entries[name].kind, content)

    def _nest(self, folders: Mapping[str, _Draft | Folder]) -> dict[str, Folder]:
        nested: dict[str, Folder] = {}
        outdated = _with_parents([p for p, found in folders.items() if isinstance(found, _Draft)])
        for path, folder in reversed(list(folders.items())):
            if isinstance(folder, _Draft):
                nested[path] = folder.finish(_subtrees(nested, path, folder.listing.subfolders))
            elif path in outdated:
                files = {n: e for n, e in decode(folder.encoded).items() if e.kind != FOLDER}
                encoded = encode(files | _subtrees(nested, path, folder.subfolders))
                nested[path] = folder._replace(digest=digest_of(encoded), encoded=encoded)
            else:
                nested[path] = folder
        return nested


def _subtrees(folders: Mapping[str, Folder], parent: str, names: list[str]) -> dict[str, Entry]:
    """The entries for those subfolders that hold a file or link at any depth."""
    return {
        name: Entry(FOLDER, folder.digest)
        for name in names
        if (folder := folders[join(parent, name)]).encoded
    }


def _with_parents(folders: Collection[str]) -> set[str]:
    closure: set[str] = set()
    for folder in folders:
        while folder not in closure:
            closure.add(folder)
            folder = folder.rpartition("/")[0]
    return closure
