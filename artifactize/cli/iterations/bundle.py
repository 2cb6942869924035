"""A manifest on disk and just the files that it names, as a Snapshot to upload."""

import os
import posixpath
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from runs.artifacts.paths import parent, relative
from runs.errors import Refusal
from runs.iterations.manifests.files import Place, SnapshotFiles
from runs.iterations.manifests.planning import locate, read_plan
from runs.trees.contents import checked_pieces, hash_file
from runs.trees.tree import EXECUTABLE, FILE, Entry, Tree, build, encode, join


class DiskFiles:
    """The disk as `Files`, which notes the files that were read."""

    def __init__(self, root: str) -> None:
        self._root = root
        self.were_read: set[str] = set()

    def size(self, path: str) -> int | None:
        try:
            found = os.stat(self._root + path)
        except PermissionError as error:
            raise unreadable(error) from None
        except OSError:
            return None
        return found.st_size if stat.S_ISREG(found.st_mode) else None

    def names(self, folder: str) -> list[str] | None:
        try:
            return os.listdir(self._root + folder)
        except PermissionError as error:
            raise unreadable(error) from None
        except OSError:
            return None

    def read(self, path: str) -> bytes:
        self.were_read.add(path)
        return read_file(self._root + path)

    def look_ahead(self, paths: Iterable[str]) -> None:
        """A disk needs no warning."""


class Bundle:
    """A `Source`, rooted at the deepest folder that holds all its files."""

    fresh_trees: list[str] = []

    def __init__(self, manifest_file: str) -> None:
        given = Path(manifest_file)
        file, here = given.parent.resolve() / given.name, Path.cwd()
        drive, disk = Path(file.anchor).as_posix(), DiskFiles(file.anchor)
        on_disk = Place(
            file.as_posix().removeprefix(drive), here.as_posix().removeprefix(drive), drive
        )
        plan = read_plan(disk, on_disk, manifest_file)
        manifest, fixtures = plan.manifest, plan.fixtures
        programs = [each.command for each in manifest.variants if each.command]

        used = disk.were_read.union(*(each.paths for each in fixtures))
        used.update(path for each in programs for path in each.paths)
        used.update(join(parent(each.state), "playground.json") for each in fixtures if each.state)
        follows_here = manifest.base_dir is not None and not os.path.isabs(manifest.base_dir)
        working_dir = on_disk.working_dir if follows_here else parent(on_disk.manifest)
        folders = {working_dir, *map(parent, used), *(each.cwd for each in programs)}
        top = posixpath.commonpath(list(folders))
        self._folder = drive + top
        self._paths: dict[str, str] = {}
        self.root, self._trees = build(dict(self._entries(relative(p, top) for p in used)))
        self.all_trees = list(self._trees)
        self.files = SnapshotFiles(self, self.root)
        self.place = Place(relative(on_disk.manifest, top), relative(working_dir, top))
        try:
            self.plan = locate(plan, self.files, self.place)
        except Refusal:
            # The server learns where the files were only if a path cannot do without.
            self.place = self.place._replace(root=self._folder)
            self.plan = locate(plan, self.files, self.place)
        self.inputs = [drive + path for path in used]

    def encoded(self, digest: str) -> bytes:
        return encode(self._trees[digest])

    def trees(self, digests: Collection[str]) -> Mapping[str, Tree]:
        return {digest: self._trees[digest] for digest in digests}

    def blobs(self, digests: Collection[str]) -> Mapping[str, bytes]:
        return {digest: b"".join(self.pieces(digest)) for digest in digests}

    def pieces(self, digest: str) -> Iterator[bytes]:
        return checked_pieces(self._folder, self._paths[digest], digest, crlf=0)

    def _entries(self, paths: Iterable[str]) -> Iterator[tuple[str, Entry]]:
        for path in paths:
            digest, size, _ = hash_file(self._folder, path)
            self._paths[digest] = path
            runs = os.stat(posixpath.join(self._folder, path)).st_mode & stat.S_IXUSR
            yield path, Entry(EXECUTABLE if runs else FILE, digest, size)


def read_file(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise unreadable(error) from None


def unreadable(error: OSError) -> Refusal:
    return Refusal(f"Cannot read {error.filename}: {error.strerror}.")
