"""The folders that an Eval keeps from one of its commands to the next."""

import os

from runs.workspaces.launcher.checkout import Checkout, Description
from runs.workspaces.launcher.shelves import put_back, take_out
from runs.workspaces.reads import Reads
from runs.workspaces.removal import remove


class Cache:
    def __init__(
        self, shelf: str, places: list[str], signature: object, checkout: Checkout
    ) -> None:
        self.shelf = shelf
        self.reads = Reads()
        """By all commands that had it: a warm one skips files that its result depends on."""
        self._signature = signature
        self._checkout = checkout
        self._found: Description = {}
        self._outline: set[tuple[str, str]] = set()
        self._places = {f"{shelf}/{number}": place for number, place in enumerate(sorted(places))}
        os.makedirs(shelf)

    def rest_on(self, reads: Reads) -> None:
        self.reads = reads
        self._found, self._outline = self._checkout.describe(reads), self._checkout.outline(reads)

    def suits(self, signature: object) -> bool:
        """A build tool may not notice new flags, a deleted source or a link that has changed."""
        return signature == self._signature and self._outline <= self._checkout.outline(self.reads)

    def overlooked(self, warm: Reads) -> list[str]:
        """What has changed since it went into the cache, and the warm command did not read."""
        skipped = Reads(self.reads.files - warm.files, self.reads.folders - warm.folders)
        now = self._checkout.describe(skipped)
        return sorted(name for name, found in now.items() if found != self._found[name])

    def lend(self) -> None:
        for shelved, place in self._places.items():
            put_back(shelved, place)

    def take_back(self) -> None:
        for shelved, place in self._places.items():
            remove(shelved)  # If it could not be lent.
            take_out(place, shelved)
