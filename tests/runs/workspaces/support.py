"""An in-memory store, and a short way to run shell scripts in a real Pool."""

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from runs.artifacts.commands import Command
from runs.trees.tree import EXECUTABLE, FILE, LINK, Entry, Tree, build, digest_of
from runs.workspaces.confinement.policy import Confinement
from runs.workspaces.jobs import Control, Ending, Job
from runs.workspaces.pool import Pool


class Executable(NamedTuple):
    text: str


class Link(NamedTuple):
    target: str
    kind: str = LINK  # Keeps it from equalling an Executable.


Files = Mapping[str, str | Executable | Link]


class Store:
    def __init__(self) -> None:
        self.known_trees: dict[str, Tree] = {}
        self.known_blobs: dict[str, bytes] = {}
        self.batches: list[list[str]] = []

    def add(self, files: Files) -> str:
        root, trees = build({path: self._entry(file) for path, file in files.items()})
        self.known_trees.update(trees)
        return root

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        return {digest: self.known_trees[digest] for digest in digests}

    def blobs(self, digests: Collection[str]) -> Mapping[str, bytes]:
        self.batches.append(list(digests))
        return {digest: self.known_blobs[digest] for digest in digests}

    def pieces(self, digest: str) -> Iterator[bytes]:
        blob = self.known_blobs[digest]
        return (blob[start : start + 300_000] for start in range(0, len(blob), 300_000))

    def _entry(self, file: str | Executable | Link) -> Entry:
        if isinstance(file, Link):
            return Entry(LINK, file.target)
        kind, text = (EXECUTABLE, file.text) if isinstance(file, Executable) else (FILE, file)
        content = text.encode()
        self.known_blobs[digest_of(content)] = content
        return Entry(kind, digest_of(content), len(content))


def command(*argv: str, cwd: str = "", timeout_ms: int = 30_000, **env: str) -> Command:
    return Command(tuple((text, None) for text in argv), cwd, tuple(env.items()), timeout_ms)


def granting(folder: Path) -> Confinement:
    return Confinement(writable=(str(folder),))


def launcher_of(pid: int) -> int:
    """Of a running command, whose parent is the launcher's spawner."""
    return psutil.Process(pid).parents()[1].pid


class Worker:
    def __init__(self, folder: Path, **options: Any) -> None:
        self.folder = folder
        self.store = Store()
        self.pool = Pool(folder, lambda _: self.store, **options)

    def run(
        self,
        what: str | Command,
        files: Files | None = None,
        *,
        project: str = "shop",
        control: Control | None = None,
        **job: Any,
    ) -> Ending:
        what = command("sh", "-c", what) if isinstance(what, str) else what
        snapshot = self.store.add(files or {})
        return self.pool.run(Job(project, snapshot, what, **job), control or Control())

    def tree(self, files: Files | None = None, project: str = "shop") -> Path:
        """Sync a workspace, and return where its Snapshot is."""
        ending = self.run(command("pwd"), files, project=project)
        assert ending.exit_code == 0, ending
        return Path(ending.log.strip())


def read(tree: Path) -> dict[str, object]:
    """What is on disk, in the form of Files. Anything a Snapshot cannot hold stands out."""
    found: dict[str, object] = {}
    for path in tree.rglob("*"):
        name = str(path.relative_to(tree))
        mode = path.lstat().st_mode & 0o7777
        if path.is_symlink():
            found[name] = Link(os.readlink(path))
        elif path.is_file() and mode in (0o644, 0o755) and path.stat().st_nlink == 1:
            found[name] = Executable(path.read_text()) if mode == 0o755 else path.read_text()
        elif not (path.is_dir() and mode == 0o755 and any(path.iterdir())):
            found[name] = path.lstat()
    return found


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
