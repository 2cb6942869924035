"""Finds and reads the declarations among a Snapshot's landmarks."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from runs.artifacts.declarations import Declaration, read_declaration
from runs.artifacts.documents import Document, Site, Unreadable, decode
from runs.artifacts.folders import Landmarks
from runs.artifacts.globs import a_pattern, matcher
from runs.artifacts.memo import Memo
from runs.artifacts.problems import Problem
from runs.artifacts.settings import SETTINGS_FILE, Settings, settings_in
from runs.trees.limits import Limits
from runs.trees.tree import FOLDER, LINK, Entry, Source

INDEX = "index.artf"
SUFFIX = ".artf"
IGNORE_FILE = ".artfignore"
_SKIPPED_FOLDERS = frozenset({".git", "node_modules"})
_LITTER = ("._", ".#")
"""What macOS and Emacs put beside a file, under its name."""
_MISSPELT = re.compile(r"(.*)\.artf(?:\.txt|\.toml)?", re.IGNORECASE | re.ASCII)
_NONE_FOUND = Problem(
    INDEX,
    1,
    "",
    "The project declares no Artifact. Run `artifactize init`, or put an index.artf with "
    'name = "…" in a folder.',
)


class Discovery(NamedTuple):
    declarations: Mapping[str, Declaration]
    """By path, sorted."""
    links: Mapping[str, str]
    problems: list[Problem]
    settings: Settings
    settings_site: Site


class Discoverer:
    def __init__(self, source: Source, limits: Limits) -> None:
        self._source = source
        self._limits = limits
        self._parsed: Memo[str, Declaration] = Memo(2 * limits.artifacts)

    def discover(self, landmarks: Landmarks) -> Discovery:
        entries = dict(sorted(landmarks))
        problems: list[Problem] = []
        ignores = self._read_ignore_file(entries.get(IGNORE_FILE), problems)
        files = {}
        for path, entry in entries.items():
            if _is_skipped(path, entry, ignores):
                continue
            if message := _misplaced(path, entry):
                problems.append(Problem(path, 1, "", message))
            elif path.endswith(SUFFIX):
                self._limits.check("declaration_bytes", entry.size, path)
                files[path] = entry.ref
        self._limits.check("artifacts", len(files), "The project")
        if not files and not problems:
            problems.append(_NONE_FOUND)
        links = {path: entry.ref for path, entry in entries.items() if entry.kind == LINK}
        document = Document(self._content(entries.get(SETTINGS_FILE), SETTINGS_FILE))
        settings, site = settings_in(document), Site(SETTINGS_FILE, document)
        problems += document.problems(SETTINGS_FILE)
        return Discovery(self._read(files), links, problems, settings, site)

    def _content(self, entry: Entry | None, path: str) -> bytes:
        if entry is None or not entry.is_file:
            return b""
        self._limits.check("declaration_bytes", entry.size, path)
        return self._source.blobs([entry.ref])[entry.ref]

    def _read(self, files: Mapping[str, str]) -> dict[str, Declaration]:
        parsed = {digest: known for digest in files.values() if (known := self._parsed.get(digest))}
        if unread := set(files.values()) - parsed.keys():
            for digest, content in self._source.blobs(unread).items():
                parsed[digest] = self._parsed.put(digest, read_declaration(content))
        return {path: parsed[digest] for path, digest in files.items()}

    def _read_ignore_file(
        self, entry: Entry | None, problems: list[Problem]
    ) -> Callable[[str], bool] | None:
        if entry is None:
            return None
        try:
            text = decode(self._content(entry, IGNORE_FILE))
        except Unreadable as error:
            problems.append(Problem(IGNORE_FILE, error.line, "", error.message))
            return None
        patterns = []
        for line, pattern in enumerate(text.splitlines(), start=1):
            if message := a_pattern(pattern):
                problems.append(Problem(IGNORE_FILE, line, "", message))
            else:
                patterns.append(pattern)
        return matcher(tuple(patterns))


def _is_skipped(path: str, entry: Entry, ignores: Callable[[str], bool] | None) -> bool:
    *folders, name = path.split("/")
    if not _SKIPPED_FOLDERS.isdisjoint(folders) or name.startswith(_LITTER):
        return True
    if path == SETTINGS_FILE or ignores is None:
        return False
    if not ignores(path + "/" if entry.kind == FOLDER else path):
        return False
    # Only its folder can hide an index.artf; a pattern such as *.artf does not.
    return name != INDEX or (path != INDEX and ignores(path.removesuffix(INDEX)))


def _misplaced(path: str, entry: Entry) -> str | None:
    name = path.rpartition("/")[2]
    if name == "artifactize.json":
        return (
            "artifactize.json belongs to an earlier format. Write an index.artf in TOML instead, "
            f"or list this file in {IGNORE_FILE}."
        )
    if path == ".artifactizeignore":
        return f"Rename this file to {IGNORE_FILE}."
    if (path in (IGNORE_FILE, SETTINGS_FILE) or name.endswith(SUFFIX)) and not entry.is_file:
        return f"This must be a regular file, not a {'link' if entry.kind == LINK else 'folder'}."
    if entry.is_file and not name.endswith(SUFFIX) and (misspelt := _MISSPELT.fullmatch(name)):
        meant = INDEX if misspelt[1].lower() == "index" else misspelt[1] + SUFFIX
        return f"Rename this file to {meant}, or list it in {IGNORE_FILE}."
    if name.endswith(SUFFIX + SUFFIX):
        return "A declaration cannot be an Artifact. Remove one .artf from this file's name."
    if name == SUFFIX and path != SUFFIX:
        return "Only the project's root may have a .artf. For a folder, name it index.artf."
    return None
