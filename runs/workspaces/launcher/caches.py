"""The folders that an Eval keeps from one of its commands to the next."""

import os

from runs.workspaces.launcher.shelves import put_back, take_out
from runs.workspaces.reads import Reads
from runs.workspaces.removal import remove


class Cache:
    def __init__(self, shelf: str, places: list[str], signature: object) -> None:
        self.shelf = shelf
        self.signature = signature
        """What filled it. A build tool may not notice that its flags or its compiler changed."""
        self.reads = Reads()
        """By all commands that had it: a warm one skips files that its result depends on."""
        self.outline: set[tuple[str, str]] = set()
        """Of `reads`. Tools go by file times, so they miss a deleted source or a changed link."""
        self._places = {f"{shelf}/{number}": place for number, place in enumerate(sorted(places))}
        os.makedirs(shelf)

    def lend(self) -> None:
        for shelved, place in self._places.items():
            put_back(shelved, place)

    def take_back(self) -> None:
        for shelved, place in self._places.items():
            remove(shelved)  # If it could not be lent.
            take_out(place, shelved)
