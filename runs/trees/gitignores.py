"""What the `.gitignore` files within a folder leave out, where there is no git to ask."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import rignore

from runs.errors import Refusal
from runs.trees.rules import is_utf8, quoted

_GLOB_PUNCTUATION = re.compile(r"[\\*?\[\]{},]")


class Gitignores:
    def __init__(self, root: str, settled_folders: Collection[str]) -> None:
        """Walk `root`, but not the `settled_folders`, about which no question will come."""
        if not is_utf8(root):
            raise Refusal(f"The path {quoted(root)} has a name that is not UTF-8.")
        self._kept: set[str] = set()
        self._keeps_undecodable = False
        walk = rignore.walk(
            Path(root),
            ignore_hidden=False,
            read_ignore_files=False,
            read_parents_ignores=False,
            read_git_ignore=True,
            read_global_git_ignore=False,
            read_git_exclude=False,
            require_git=False,
            overrides=["!.git", *_exclusions(settled_folders)],
        )
        start = len(os.path.join(root, ""))
        while True:
            try:
                for path in walk:
                    self._kept.add(path.as_posix()[start:])
                return
            except ValueError:  # rignore does not say which name is not UTF-8, but walks on.
                self._keeps_undecodable = True
            except OSError as error:
                raise Refusal(f"Cannot read {error}. Make it readable, or ignore it.") from error

    def ignored(self, paths: Iterable[str]) -> set[str]:
        return {
            path
            for path in paths
            if path not in self._kept and (is_utf8(path) or not self._keeps_undecodable)
        }


def _exclusions(folders: Collection[str]) -> list[str]:
    topmost = (folder for folder in folders if folder.rpartition("/")[0] not in folders)
    return ["!/" + _GLOB_PUNCTUATION.sub(r"\\\g<0>", folder) + "/" for folder in topmost]
