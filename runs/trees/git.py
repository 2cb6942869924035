"""What git would commit from a working tree. Nothing here writes to the repository."""

import os
import subprocess
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from runs.errors import Refusal
from runs.trees.contents import STARTS_BINARY
from runs.trees.rules import quoted
from runs.trees.statcache import Stamper
from runs.trees.tree import EXECUTABLE, FILE, LINK

_KINDS = {"100755": EXECUTABLE, "120000": LINK}
_OWN_RULE_FILES = ("index", "HEAD", "config", "config.worktree", "info/exclude", "info/attributes")
_LINE_ENDING_ATTRIBUTES = ("text", "crlf", "eol", "filter", "working-tree-encoding")
_PATHSPEC_CHARACTERS = 16_000  # Half of the longest command line on Windows.


class Repository:
    """The repository around `folder`. All paths are relative to that folder."""

    def __init__(self, folder: str, top: str, stamper: Stamper) -> None:
        self.folder = folder
        self.top = top
        self._config: dict[str, str] = {}
        stamper.watch(*_user_rule_files())
        for origin, key, value in self._settings():
            self._config[key] = value
            if origin.startswith("file:"):
                file = os.path.join(top, origin.removeprefix("file:"))
                stamper.watch(file)
                if key.startswith(("include.", "includeif.")):
                    stamper.watch(os.path.join(os.path.dirname(file), os.path.expanduser(value)))
            if key in ("core.excludesfile", "core.attributesfile"):
                stamper.watch(os.path.join(top, os.path.expanduser(value)))

    @classmethod
    def around(cls, folder: str, stamper: Stamper) -> "Repository | None":
        """None outside a working tree, and where git is not installed."""
        queries = [word for name in _OWN_RULE_FILES for word in ("--git-path", name)]
        try:
            done = run_git(folder, ["rev-parse", "--show-toplevel", *queries])
        except FileNotFoundError:
            stamper.watch(*[os.path.join(place, "git") for place in os.get_exec_path()])
            return None
        if b"not a git repository" in done.stderr:
            return None
        top, *rule_files = _output(folder, done).removesuffix("\n").split("\n")
        stamper.watch(*[os.path.join(folder, file) for file in rule_files])
        return cls(folder, os.path.realpath(top), stamper)

    def check_whole(self) -> None:
        if self._is_on("core.sparsecheckout", default=False):
            raise Refusal(
                f"{quoted(self.top)} is a sparse checkout, so its Snapshot would lack files. "
                "Run `git sparse-checkout disable`, or upload `git archive HEAD`."
            )

    def ignores_own_folder(self) -> bool:
        path = f"./{os.path.relpath(self.folder, self.top)}"
        return self.folder != self.top and run_git(self.top, ["check-ignore", path]).returncode == 0

    def tracks(self, path: str) -> bool:
        return path in self._index

    def tracks_within(self, folder: str) -> bool:
        return folder in self._tracked_folders

    def ignored(self, candidates: Mapping[str, bool]) -> set[str]:
        """Of these paths, each with whether it is a folder, those that git would leave out."""
        untracked = [
            path
            for path, is_folder in candidates.items()
            if path not in self._index and not (is_folder and self.tracks_within(path))
        ]
        if not untracked:
            return set()
        # The dot keeps a leading colon from being read as pathspec magic.
        paths = [f"./{path}" for path in untracked]
        ignored = self._ask("check-ignore", "--no-index", "--stdin", "-z", paths=paths)
        return {path.removeprefix("./") for path in ignored}

    def kind(self, path: str, kind_on_disk: str) -> str:
        """The kind of a regular file: the index's, where the disk cannot be trusted with it."""
        if not self._has_links and self._kind_in_index(path) == LINK:
            return LINK
        if self._has_modes:
            return kind_on_disk
        return EXECUTABLE if self._kind_in_index(path) == EXECUTABLE else FILE

    def converted(self, files: Mapping[str, int]) -> set[str]:
        """Of these files with CRLFs, each with its flags, those that git would commit with LFs."""
        answers = self._ask("check-attr", "--stdin", "-z", *_LINE_ENDING_ATTRIBUTES, paths=files)
        values = answers[2::3]
        count = len(_LINE_ENDING_ATTRIBUTES)
        rules = {
            path: self._text_rule(*values[index * count : (index + 1) * count])
            for index, path in enumerate(files)
        }
        undecided = {
            path
            for path, rule in rules.items()
            if rule == "auto" and not files[path] & STARTS_BINARY
        }
        return {path for path, rule in rules.items() if rule == "set"} | self._auto_text(undecided)

    def _text_rule(self, text: str, crlf: str, eol: str, clean_filter: str, encoding: str) -> str:
        """The `text` attribute in effect, as gitattributes(5) derives it: set, unset or auto."""
        if clean_filter == "lfs" or encoding not in ("unspecified", "unset"):
            return "unset"
        for value in (text, crlf):
            if value in ("set", "unset", "auto", "input"):
                return "set" if value == "input" else value
        if eol in ("lf", "crlf"):
            return "set"
        return "auto" if self._is_on("core.autocrlf", default=False) else "unset"

    def _auto_text(self, paths: set[str]) -> set[str]:
        """Git converts what looks like text to it, unless that is in the index with CRLFs."""
        if not paths:
            return set()
        pathspecs = [f":(literal){path}" for path in paths]
        if sum(map(len, pathspecs)) > _PATHSPEC_CHARACTERS:
            pathspecs = []
        listing = ("ls-files", "-z", "--eol", "--cached", "--others", "--exclude-standard")
        converted = set()
        for line in self._ask(*listing, "--", *pathspecs):
            facts, _, path = line.partition("\t")
            in_index, on_disk, *_ = facts.split()
            if on_disk in ("w/crlf", "w/mixed") and in_index not in ("i/crlf", "i/mixed"):
                converted.add(path)
        return converted & paths

    @cached_property
    def _index(self) -> dict[str, str]:
        """The mode of each tracked path."""
        lines = self._ask("ls-files", "-z", "--stage")
        return {line[line.index("\t") + 1 :]: line[:6] for line in lines}

    @cached_property
    def _tracked_folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self._index:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders

    @cached_property
    def _has_links(self) -> bool:
        return self._is_on("core.symlinks", default=True)

    @cached_property
    def _has_modes(self) -> bool:
        return self._is_on("core.filemode", default=True)

    def _kind_in_index(self, path: str) -> str:
        return _KINDS.get(self._index.get(path, ""), FILE)

    def _is_on(self, key: str, *, default: bool) -> bool:
        return self._config.get(key, str(default)).lower() not in ("false", "no", "off", "0", "")

    def _settings(self) -> Iterator[tuple[str, str, str]]:
        """Origin, key and value, weakest first."""
        fields = self._ask("config", "--list", "--show-origin", "-z")
        for origin, setting in zip(fields[::2], fields[1::2], strict=True):
            key, has_value, value = setting.partition("\n")
            yield origin, key, value if has_value else "true"

    def _ask(self, *arguments: str, paths: Collection[str] = ()) -> list[str]:
        done = run_git(self.folder, list(arguments), os.fsencode("\0".join([*paths, ""])))
        if arguments[0] == "check-ignore" and done.returncode == 1:  # None of them is ignored.
            return []
        return _output(self.folder, done).split("\0")[:-1]


def run_git(
    folder: str, arguments: list[str], stdin: bytes = b""
) -> "subprocess.CompletedProcess[bytes]":
    # In a hook, variables such as GIT_DIR and GIT_INDEX_FILE would redirect git from `folder`.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG_", "GIT_ATTR_NOSYSTEM"))
    }
    return subprocess.run(
        ["git", "-C", folder, *arguments],
        input=stdin,
        capture_output=True,
        env=environment | {"LC_ALL": "C"},
        check=False,
    )


def _output(folder: str, done: "subprocess.CompletedProcess[bytes]") -> str:
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()
        raise Refusal(f"Git cannot read the checkout {quoted(folder)}: {complaint}")
    return os.fsdecode(done.stdout)


def _user_rule_files() -> list[str]:
    """Where git looks for settings. It names only the files that hold some today."""
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [
        *[os.path.join(folder, "git", name) for name in ("config", "ignore", "attributes")],
        os.environ.get("GIT_CONFIG_GLOBAL", os.path.expanduser("~/.gitconfig")),
        os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"),
        "/etc/gitattributes",
    ]
