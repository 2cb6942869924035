"""What declarations take for granted about the files around them."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from runs.artifacts.documents import Site
from runs.artifacts.folders import Folder
from runs.artifacts.paths import lineage
from runs.artifacts.problems import MOST_SUGGESTIONS, Problem, quote, suggest
from runs.trees.tree import FOLDER, LINK


class Need(Enum):
    ANYTHING = auto()
    FOLDER = auto()
    TARGET = auto()
    """The file that a `FILE.artf` declares."""
    NO_FILE = auto()
    """An aspect's label."""


class Expectation(NamedTuple):
    path: str
    need: Need
    site: Site

    def problem(self, root: Folder, *, suggesting: bool = True) -> Problem | None:
        entry = root.find(self.path)
        is_folder = entry is not None and entry.kind == FOLDER
        if entry is None:
            return None if self.need is Need.NO_FILE else self._absence(root, suggesting)
        if self.need is Need.NO_FILE and not is_folder:
            message = "is a file, so this declares it and cannot select. Rename the aspect's file."
        elif self.need is Need.TARGET and is_folder:
            message = "is a folder. Move this file into it, as index.artf."
        elif self.need is Need.FOLDER and not is_folder:
            message = "is not a folder."
        else:
            return None
        return self.site.problem(f"{quote(self.path)} {message}")

    def _absence(self, root: Folder, suggesting: bool) -> Problem:
        for above in lineage(self.path):
            if (entry := root.find(above)) and entry.kind == LINK:
                message = f"{quote(self.path)} is behind the link {quote(above)}."
                return self.site.problem(f"{message} Write the path that it leads to.")
        folder, _, name = self.path.rpartition("/")
        siblings = (each for each in root.descend(folder).entries if not each.endswith(".artf"))
        hint = suggest(name, siblings) if suggesting else ""
        if self.need is Need.TARGET and not hint:
            hint = " FILE.artf declares the file beside it; for a folder, write index.artf."
        return self.site.problem(f"{quote(self.path)} is not in the Snapshot.{hint}", self.path)


def unmet(expectations: Iterable[Expectation], root: Folder) -> list[Problem]:
    problems: list[Problem] = []
    for expectation in expectations:
        if problem := expectation.problem(root, suggesting=len(problems) < MOST_SUGGESTIONS):
            problems.append(problem)
    return problems
