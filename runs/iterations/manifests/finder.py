"""The paths that a manifest writes, as Snapshot paths."""

import posixpath
import re
from collections.abc import Iterator, Sized

from runs.artifacts.paths import parent
from runs.artifacts.problems import MOST_SUGGESTIONS, quote, suggest
from runs.errors import LimitExceeded, Refusal
from runs.iterations.cases.grid import MAX_BYTES
from runs.iterations.manifests.files import Files, Place
from runs.iterations.manifests.manifest import Program
from runs.trees.limits import MIB
from runs.trees.tree import join

MAX_PROGRAM_FILES = 10_000
_SCRIPT = re.compile(r"[\w./-]+\.(py|sh|[cm]?js|ts|rb)")


class Finder:
    def __init__(self, files: Files, place: Place, base_dir: str | None, faults: Sized) -> None:
        self._files = files
        self._place = place
        self._faults = faults
        self._base = parent(place.manifest), ""
        self._base_note = ""
        if base_dir is not None:
            self._base = place.working_dir, base_dir
            self._base_note = f" Paths start at base_dir, {quote(base_dir)}."
            if not base_dir.startswith("/"):
                self._base_note += " That starts at the working folder, not at the manifest."
        self._room = MAX_BYTES
        self.were_read: list[str] = []
        """As they were written."""

    @property
    def manifest(self) -> str:
        return self._place.manifest

    def resolve(self, written: str | None) -> str | None:
        return None if written is None else self._place.resolve(*self._base, written)

    def find(self, written: str) -> str:
        return self.existing(self.resolve(written), written, self._base_note)

    def existing(self, path: str | None, written: str, note: str = "") -> str:
        if path is None:
            raise Refusal(f"{quote(written)} leads outside the uploaded files.{note}")
        if self.is_file(path) or self._files.names(path) is not None:
            return path
        if "\\" in written:
            note = " Write `/` between folders."
        elif len(self._faults) < MOST_SUGGESTIONS:
            neighbours = list(self._files.names(parent(path)) or ())
            note = suggest(posixpath.basename(path), neighbours[:200]) or note
        raise Refusal(f"There is no file or folder {named(written)}.{note}")

    def is_file(self, path: str | None) -> bool:
        return path is not None and self._files.size(path) is not None

    def read(self, written: str) -> bytes:
        """A dataset or a prompt."""
        path = self.find(written)
        if (size := self._files.size(path)) is None:
            raise Refusal(f"{named(written)} is a folder.")
        if size > self._room:
            raise LimitExceeded(
                f"{named(written)} is past the limit dataset_bytes: a manifest's datasets and "
                f"prompts may have {MAX_BYTES // MIB} MiB together."
            )
        self._room -= size
        self.were_read.append(written)
        return self._files.read(path)

    def located(self, program: Program) -> Program:
        """An argument that names a file brings it along, unless it is absolute: that is the
        worker's own."""
        if (cwd := self.resolve("")) is None:
            raise Refusal(f"It would run outside the uploaded files.{self._base_note}")
        arguments = [
            each
            for each in program.argv
            if not posixpath.isabs(each)
            and (self.is_file(self.resolve(each)) or _SCRIPT.fullmatch(each))
        ]
        paths = self._within([self.find(each) for each in (*arguments, *program.files)])
        return program._replace(cwd=cwd, paths=tuple(sorted(set(paths))))

    def _within(self, ahead: list[str]) -> Iterator[str]:
        """Hidden files, such as .env, go only if they are named."""
        for count, path in enumerate(ahead):
            if count > MAX_PROGRAM_FILES:
                raise LimitExceeded(f"This is past the limit command_files, {MAX_PROGRAM_FILES:,}.")
            if self.is_file(path):
                yield path
            else:
                names = self._files.names(path) or ()
                ahead.extend(join(path, n) for n in names if n[0] != "." and n != "__pycache__")


def named(path: str) -> str:
    """A long path is cut at its start, since its end is what tells it from the others."""
    return quote(path if len(path) <= 80 else f"…{path[-79:]}")
