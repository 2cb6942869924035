"""What setups made, kept so that every command finds it exactly as they left it."""

import os
import shutil
import stat

from runs.workspaces.launcher.checkout import Checkout, Stamp, stamp_of
from runs.workspaces.launcher.shelves import put_back, take_out
from runs.workspaces.reads import Extent, Reads
from runs.workspaces.removal import remove


class Products:
    """Two copies on a shelf: one that is lent to commands, and an original to repair it from."""

    def __init__(self, shelf: str, signature: object, checkout: Checkout) -> None:
        self.shelf = shelf
        self.reads = Reads()
        self._signature = signature
        self._checkout = checkout
        self._original, self._copy = f"{shelf}/original", f"{shelf}/copy"
        self._basis: object = None
        self._checked_at = checkout.version
        self._modes: dict[str, dict[str, int]] = {}  # Of what each folder of the original holds.
        self._stamps: dict[str, Stamp] = {}
        os.makedirs(self._original)
        os.mkdir(self._copy)
        self._places = checkout.additions()
        for number, place in enumerate(self._places):
            take_out(place, f"{self._original}/{number}")
        self._survey()

    def rest_on(self, reads: Reads) -> None:
        """They may embed whatever the setups read, declared as an input or not."""
        self.reads = reads
        self._basis = self._current_basis()

    def are_current(self, signature: object) -> bool:
        if signature != self._signature:
            return False
        if self._checked_at != self._checkout.version:
            has_room = all(map(self._checkout.has_room_for, self._places))
            if not has_room or self._basis != self._current_basis():
                return False
            self._checked_at = self._checkout.version
        return True

    def lend(self) -> None:
        self._repair()
        for number, place in enumerate(self._places):
            put_back(f"{self._copy}/{number}", place)

    def take_back(self) -> None:
        for number, place in enumerate(self._places):
            take_out(place, f"{self._copy}/{number}")

    def _current_basis(self) -> object:
        if self.reads.extent is Extent.WHOLE:
            return self._checkout.version
        return self._checkout.describe(self.reads)

    def _survey(self) -> None:
        pending = [""]
        while pending:
            folder = pending.pop()
            modes = self._modes[folder] = {}
            for entry in list(os.scandir(self._original + folder)):
                mode = entry.stat(follow_symlinks=False).st_mode
                if stat.S_ISDIR(mode):
                    os.chmod(entry, mode := mode | stat.S_IRWXU)
                    pending.append(f"{folder}/{entry.name}")
                elif stat.S_ISREG(mode) and not mode & stat.S_IRUSR:
                    os.chmod(entry, mode | stat.S_IRUSR)
                if stat.S_ISDIR(mode) or stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                    modes[entry.name] = mode

    def _repair(self) -> None:
        """By status, not inotify: a node_modules would use up the watches that tracing needs."""
        for folder, modes in self._modes.items():  # Parents come first.
            missing = set(modes)
            for entry in list(os.scandir(self._copy + folder)):
                if entry.name in modes and self._is_intact(entry, modes[entry.name]):
                    missing.remove(entry.name)
                else:
                    remove(entry.path)
            for name in missing:
                self._restore(f"{folder}/{name}", modes[name])

    def _is_intact(self, entry: os.DirEntry[str], mode: int) -> bool:
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(mode):
            return status.st_mode == mode
        return stamp_of(status) == self._stamps.get(entry.path)

    def _restore(self, name: str, mode: int) -> None:
        copy = self._copy + name
        if stat.S_ISDIR(mode):
            os.mkdir(copy)
            os.chmod(copy, mode)
        else:
            shutil.copy2(self._original + name, copy, follow_symlinks=False)
            self._stamps[copy] = stamp_of(os.lstat(copy))
