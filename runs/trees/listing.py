"""Which names of a checkout belong in its Snapshot."""

import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from runs.trees.contents import unreadable
from runs.trees.limits import Limits
from runs.trees.policy import RULE_NAMES, Policy, place_of
from runs.trees.rules import check_name, is_git_folder, quoted
from runs.trees.statcache import Folder, Stamp, Stamper, is_unchanged
from runs.trees.tree import join


class RulesChanged(Exception):
    """A rule file has appeared, so what the last scan admitted must be judged again."""


class Listing(NamedTuple):
    stamp: Stamp
    files: list[str]
    """Links too."""
    subfolders: list[str]
    held_back: list[str]


class Lister:
    def __init__(
        self,
        root: str,
        known: Mapping[str, Folder],
        stamper: Stamper,
        policy: Policy,
        limits: Limits,
    ) -> None:
        """`known` are the folders of a scan whose rules still hold."""
        self._root = root
        self._known = known
        self._stamper = stamper
        self._policy = policy
        self._limits = limits

    def list_folders(self, touched: Collection[str]) -> dict[str, Listing | Folder]:
        """Each folder, parents first: listed afresh if it is touched or new, else as known."""
        folders: dict[str, Listing | Folder] = {}
        level = [""]
        file_count = depth = 0
        while level:
            self._limits.check("folder_depth", depth, f"The folder {quoted(level[0])}")
            listings = self._list_level([p for p in level if p in touched or p not in self._known])
            for path in level:
                folder = folders[path] = listings.get(path) or self._known[path]
                file_count += folder.file_count if isinstance(folder, Folder) else len(folder.files)
            self._limits.check("snapshot_files", file_count, f"The folder {quoted(self._root)}")
            level = [join(path, name) for path in level for name in folders[path].subfolders]
            depth += 1
        return folders

    def _list_level(self, paths: list[str]) -> dict[str, Listing]:
        """A level at a time, so that one question to git covers many folders."""
        listings: dict[str, Listing] = {}
        candidates: dict[str, bool] = {}
        for path in paths:
            try:
                listings[path], newcomers = self._list(path)
            except OSError as error:
                raise unreadable(path, error) from error
            candidates |= newcomers
        ignored = self._policy.ignored(candidates)
        for path, is_folder in candidates.items():
            if path not in ignored:
                folder, _, name = path.rpartition("/")
                check_name(name, path)
                if is_folder:
                    listings[folder].subfolders.append(name)
                elif self._holds_back(path):
                    listings[folder].held_back.append(name)
                else:
                    listings[folder].files.append(name)
        return listings

    def _holds_back(self, path: str) -> bool:
        try:
            return self._policy.holds_back(path)
        except OSError as error:
            raise unreadable(path, error) from error

    def _list(self, path: str) -> tuple[Listing, dict[str, bool]]:
        """The names admitted before, and the other paths with whether each is a folder."""
        place = place_of(self._root, path)
        stamp = self._stamper.stamp(place)
        known = self._known.get(path)
        admitted: dict[str, bool] = {}
        if known:
            if is_unchanged(known.stamp, stamp):
                return Listing(stamp, list(known.stamps()), known.subfolders, known.held_back), {}
            admitted = dict.fromkeys(known.stamps(), False) | dict.fromkeys(known.subfolders, True)

        with os.scandir(place) as scanner:
            entries = list(scanner)
        self._watch(place, [e.name for e in entries if e.name in RULE_NAMES], is_known=bool(known))
        listing = Listing(stamp, [], [], [])
        newcomers = {}
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            is_special = not (is_folder or entry.is_symlink() or entry.is_file())
            if is_special or is_git_folder(entry.name):
                continue
            if admitted.get(entry.name) == is_folder:
                (listing.subfolders if is_folder else listing.files).append(entry.name)
            else:
                newcomers[join(path, entry.name)] = is_folder
        return listing, newcomers

    def _watch(self, place: str, rule_names: list[str], *, is_known: bool) -> None:
        watched = self._stamper.rule_files
        if is_known and any(os.path.join(place, name) not in watched for name in rule_names):
            raise RulesChanged
        self._policy.watch(place, rule_names)
