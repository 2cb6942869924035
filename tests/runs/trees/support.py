"""Real folders, repositories and archives for the tests of `runs.trees`."""

import io
import os
import subprocess
import tarfile
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from runs.trees.checkout import Checkout, scan
from runs.trees.limits import Limits
from runs.trees.tree import EXECUTABLE, FILE, LINK, Entry, Tree, build, digest_of, walk

DEFAULT_LIMITS = Limits()


class Script(NamedTuple):
    content: bytes


class Link(NamedTuple):
    target: str


Files = Mapping[str, bytes | Script | Link]


class Memory:
    """The Snapshot of some files, computed without a disk or an archive."""

    def __init__(self, files: Files) -> None:
        self.root, self.by_digest = build({path: _entry(file) for path, file in files.items()})

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        return {digest: self.by_digest[digest] for digest in digests}


def _entry(file: bytes | Script | Link) -> Entry:
    if isinstance(file, Link):
        return Entry(LINK, file.target)
    kind, content = (EXECUTABLE, file.content) if isinstance(file, Script) else (FILE, file)
    return Entry(kind, digest_of(content), len(content))


class Disk:
    """A folder to edit and scan. Its cache lies beside it."""

    def __init__(self, path: Path, cache: Path | None = None) -> None:
        path.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.cache = cache or path.with_name("cache")

    def __truediv__(self, path: str) -> Path:
        return self.path / path

    def inner(self, path: str) -> "Disk":
        return Disk(self / path, self.cache)

    def write(self, files: Files) -> None:
        for path, file in files.items():
            place = self / path
            place.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(file, Link):
                place.symlink_to(file.target)
            else:
                place.write_bytes(file.content if isinstance(file, Script) else file)
                place.chmod(0o755 if isinstance(file, Script) else 0o644)

    def scan(self, limits: Limits = DEFAULT_LIMITS) -> Checkout:
        checkout = scan(str(self.path), str(self.cache), limits)
        wait_for_the_next_tick()
        return checkout

    def files(self) -> Files:
        return files_of(self.scan())

    def run(self, *command: str) -> bytes:
        return subprocess.run(command, cwd=self.path, check=True, capture_output=True).stdout

    def git(self, *arguments: str) -> bytes:
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
        return self.run("git", *identity, *arguments)

    def commit(self, files: Files) -> None:
        self.write(files)
        self.git("add", "--force", "--", *[f"./{path}" for path in files])
        self.git("commit", "--message", "Add files")

    def what_git_would_commit(self) -> Files:
        """Stages everything, and reads the index back."""
        self.git("add", "--all")
        files: dict[str, bytes | Script | Link] = {}
        for line in self.git("ls-files", "--stage", "-z").decode().split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, blob, _ = facts.split()
            content = self.git("cat-file", "blob", blob)
            if mode == "120000":
                files[path] = Link(content.decode())
            else:
                files[path] = Script(content) if mode == "100755" else content
        return files


@contextmanager
def temporary_disk() -> Iterator[Disk]:
    with tempfile.TemporaryDirectory() as folder:
        yield Disk(Path(folder, "project"))


def wait_for_the_next_tick() -> None:
    """Afterwards, a write gets a later time than any write before."""
    with tempfile.TemporaryFile() as probe:
        start = os.fstat(probe.fileno()).st_ctime_ns
        while os.fstat(probe.fileno()).st_ctime_ns == start:
            os.utime(probe.fileno())


def files_of(checkout: Checkout) -> Files:
    files: dict[str, bytes | Script | Link] = {}
    for path, entry in walk(checkout, checkout.root):
        if entry.kind == LINK:
            files[path] = Link(entry.ref)
        elif entry.is_file:
            content = checkout.blobs([entry.ref])[entry.ref]
            assert len(content) == entry.size
            files[path] = Script(content) if entry.kind == EXECUTABLE else content
    return files


def tar_header(name: str, **fields: object) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(header, field, value)
    return header


def tar_of_headers(*headers: tarfile.TarInfo) -> bytes:
    """Each file holds as many zeros as its header says."""
    body = io.BytesIO()
    with tarfile.open(fileobj=body, mode="w") as archive:
        for header in headers:
            archive.addfile(header, io.BytesIO(bytes(header.size)))
    return body.getvalue()


def tar_of(files: Files) -> bytes:
    body = io.BytesIO()
    with tarfile.open(fileobj=body, mode="w") as archive:
        for path, file in files.items():
            if isinstance(file, Link):
                archive.addfile(tar_header(path, type=tarfile.SYMTYPE, linkname=file.target))
            else:
                mode, content = (0o755, file.content) if isinstance(file, Script) else (0o644, file)
                archive.addfile(tar_header(path, mode=mode, size=len(content)), io.BytesIO(content))
    return body.getvalue()


def zip_of(files: Files, *, method: int = zipfile.ZIP_DEFLATED, system: int = 3) -> bytes:
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        for path, file in files.items():
            if isinstance(file, Link):
                mode, content = 0o120777, file.target.encode()
            elif isinstance(file, Script):
                mode, content = 0o100755, file.content
            else:
                mode, content = 0o100644, file
            header = zipfile.ZipInfo(path)
            header.external_attr, header.create_system = mode << 16, system
            archive.writestr(header, content, method)
    return body.getvalue()
