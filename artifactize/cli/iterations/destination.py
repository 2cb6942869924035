"""Where results are saved. In a folder, only what an earlier run wrote is ever replaced."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from runs.artifacts.paths import lineage, parent
from runs.errors import Refusal
from runs.trees.tree import digest_of

LEDGER = ".artifactize-written"
"""A line for each file that was written: its path and its digest."""


def save(path: str, content: bytes) -> None:
    with _writing(path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(content)


class Destination:
    def __init__(self, folder: str, inputs: Collection[str] = ()) -> None:
        """`inputs` are real paths, which are kept even if an earlier run wrote them."""
        self.folder = os.path.realpath(folder)
        self._inputs = inputs
        self._ledger = os.path.join(self.folder, LEDGER)
        self._realpath = cache(os.path.realpath)

    def check(self, paths: Iterable[str]) -> None:
        """Refuse now what `replace` would only refuse once the work is done."""
        with _writing(self.folder):
            os.makedirs(self.folder, exist_ok=True)
            written = self._written()
            for path in paths:
                if os.path.lexists(self._at(path)) and not self._is_ours(path, written.get(path)):
                    raise self._in_the_way(path)

    def replace(self, files: Iterable[tuple[str, bytes]]) -> None:
        with _writing(self.folder):
            self._clear()
            made = set()
            # Unbuffered, so that a run that is killed still leaves its files listed.
            with open(self._ledger, "xb", buffering=0) as ledger:
                for path, content in files:
                    if (folder := parent(path)) not in made:
                        os.makedirs(self._at(folder), exist_ok=True)
                        made.add(folder)
                    if self._create(path, content):
                        ledger.write(f"{json.dumps([path, digest_of(content)])}\n".encode())

    def _create(self, path: str, content: bytes) -> bool:
        try:
            with open(self._at(path), "xb") as file:
                file.write(content)
        except FileExistsError:
            if self._digest(path) != digest_of(content):
                raise self._in_the_way(path) from None
            return False
        return True

    def _clear(self) -> None:
        written = self._written()
        ours = [path for path, digest in reversed(written.items()) if self._is_ours(path, digest)]
        for path in ours:
            os.remove(self._at(path))
        folders = {folder for path in ours for folder in lineage(parent(path)) if folder}
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # It holds something else too.
                os.rmdir(self._at(folder))
        with suppress(FileNotFoundError):
            os.remove(self._ledger)

    def _written(self) -> dict[str, str]:
        written = {}
        with suppress(FileNotFoundError), open(self._ledger, "rb") as ledger:
            for line in ledger:
                with suppress(ValueError, TypeError):
                    path, digest = json.loads(line)
                    written[str(path)] = digest
        return written

    def _is_ours(self, path: str, digest: str | None) -> bool:
        """Not if it has been edited since, or if a link or a `..` leads to it."""
        place = os.path.join(self.folder, *path.split("/"))
        return (
            digest is not None
            and place not in self._inputs
            and self._realpath(folder := os.path.dirname(place)) == folder
            and not os.path.islink(place)
            and self._digest(path) == digest
        )

    def _digest(self, path: str) -> str | None:
        with suppress(OSError), open(self._at(path), "rb") as file:
            return digest_of(file.read())
        return None

    def _at(self, path: str) -> str:
        return f"{self.folder}/{path}"

    def _in_the_way(self, path: str) -> Refusal:
        return Refusal(
            f"{self._at(path)} is in the way: it is an input, was edited, or was not written by "
            "`iterate`. Move it, or choose another folder with --out."
        )


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(f"Cannot write {error.filename or path}: {error.strerror}.") from None
