"""Who decides about a path: the nearest git repository, or else the `.gitignore` files alone."""

import os
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from runs.trees.private import holds_a_key, is_let_in, is_private_name, may_be_a_key
from runs.trees.statcache import Stamper

if TYPE_CHECKING:
    from runs.trees.git import Repository
    from runs.trees.gitignores import Gitignores

RULE_NAMES = frozenset({".git", ".gitignore", ".gitattributes"})

Fact = TypeVar("Fact")


class Policy:
    """Git and rignore are imported and asked only once a question needs them."""

    def __init__(self, root: str, stamper: Stamper, settled_folders: Collection[str]) -> None:
        """No question will be about a path in or below one of the `settled_folders`."""
        self._root = root
        self._stamper = stamper
        self._settled_folders = settled_folders
        self._owners: dict[str, tuple[Repository, str] | None] = {}

    def watch_surroundings(self) -> None:
        """Watch the rules of the root, of the folders above it and of its repository."""
        for folder in _upwards(self._root):
            self.watch(folder, RULE_NAMES)
        self._owner("")

    def watch(self, folder: str, rule_names: Collection[str]) -> None:
        self._stamper.watch(*[os.path.join(folder, name) for name in rule_names])
        if ".git" in rule_names:
            # It marks the moment at which a folder named `.git` becomes a repository.
            self._stamper.watch(os.path.join(folder, ".git", "HEAD"))

    def ignored(self, candidates: Mapping[str, bool]) -> set[str]:
        """Of these paths, each with whether it is a folder, those that stay out of the Snapshot."""
        if candidates and not self._owner(""):
            return self._gitignores.ignored(candidates)
        return {
            prefix + path
            for repository, prefix, share in self._by_repository(candidates)
            for path in repository.ignored(share)
        }

    def holds_back(self, path: str) -> bool:
        """Whether this file looks private, and nobody has said that it belongs to the project."""
        folder, _, name = path.rpartition("/")
        if not (private := is_private_name(name)) and not may_be_a_key(name):
            return False
        place, owner = place_of(self._root, path), self._owner(folder)
        if (owner and owner[0].tracks(path.removeprefix(owner[1]))) or os.path.islink(place):
            return False
        if not private:
            self._stamper.watch(place)  # Its content decides, so an edit must be judged anew.
        return (private or holds_a_key(place)) and not is_let_in(place)

    def kind(self, folder: str, path: str, kind_on_disk: str) -> str:
        if owner := self._owner(folder):
            repository, prefix = owner
            return repository.kind(path.removeprefix(prefix), kind_on_disk)
        return kind_on_disk

    def converted(self, files: Mapping[str, int]) -> set[str]:
        """Of these files with CRLFs, each with its flags, those that the Snapshot has with LFs."""
        return {
            prefix + path
            for repository, prefix, share in self._by_repository(files)
            for path in repository.converted(share)
        }

    def _by_repository(
        self, facts: Mapping[str, Fact]
    ) -> Iterator[tuple["Repository", str, dict[str, Fact]]]:
        shares: dict[tuple[Repository, str], dict[str, Fact]] = {}
        for path, fact in facts.items():
            if owner := self._owner(path.rpartition("/")[0]):
                shares.setdefault(owner, {})[path.removeprefix(owner[1])] = fact
        return ((repository, prefix, share) for (repository, prefix), share in shares.items())

    def _owner(self, folder: str) -> "tuple[Repository, str] | None":
        """The repository that decides within `folder`, and the prefix of its paths."""
        if folder not in self._owners:
            owner = self._nested_owner(folder) if folder else self._root_owner()
            if owner:
                owner[0].check_whole()
            self._owners[folder] = owner
        return self._owners[folder]

    def _root_owner(self) -> "tuple[Repository, str] | None":
        if not any(map(self._holds_git, _upwards(self._root))):
            return None
        repository = self._repository_around(self._root)
        return (repository, "") if repository and not repository.ignores_own_folder() else None

    def _nested_owner(self, folder: str) -> "tuple[Repository, str] | None":
        outer = self._owner(folder.rpartition("/")[0])
        place = place_of(self._root, folder)
        if outer and self._holds_git(place):
            repository, prefix = outer
            if not repository.tracks_within(folder.removeprefix(prefix)):
                nested = self._repository_around(place)
                if nested and nested.top == place:
                    return nested, f"{folder}/"
        return outer

    def _holds_git(self, place: str) -> bool:
        return bool(self._stamper.rule_files.get(os.path.join(place, ".git")))

    def _repository_around(self, place: str) -> "Repository | None":
        from runs.trees.git import Repository

        return Repository.around(place, self._stamper)

    @cached_property
    def _gitignores(self) -> "Gitignores":
        from runs.trees.gitignores import Gitignores

        return Gitignores(self._root, self._settled_folders)


def place_of(root: str, path: str) -> str:
    """Where a Snapshot's path is on disk, spelled as the system spells it."""
    return os.path.normpath(os.path.join(root, path))


def _upwards(folder: str) -> Iterator[str]:
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder
