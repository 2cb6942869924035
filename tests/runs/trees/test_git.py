"""In a git checkout, the Snapshot is what git would commit."""

import shutil
from pathlib import Path

import pytest

from runs.errors import Refusal
from runs.trees.limits import MIB
from tests.runs.trees.support import Disk, Files, Link, Memory, Script

pytestmark = pytest.mark.usefixtures("trusting_cache")

CRLF = b"one\r\ntwo\r\n"
LF = b"one\ntwo\n"


def test_tracked_files_count_even_when_ignored(repository: Disk) -> None:
    repository.commit({".gitignore": b"build/\n*.log\n", "build/kept": b"", "kept.log": b""})
    repository.commit({"deleted": b""})
    (repository / "deleted").unlink()
    repository.write({"build/out": b"", "new.log": b"", ":new é": b"1", "kept.log": b"edit"})

    files = repository.files()

    assert files.keys() == {".gitignore", "build/kept", "kept.log", ":new é"}
    assert files == repository.what_git_would_commit()


def test_adding_an_ignored_file_to_the_index_is_seen(repository: Disk) -> None:
    repository.write({".gitignore": b"build/\n", "build/deep/out": b""})
    assert "build/deep/out" not in repository.files()

    repository.git("add", "--force", "build/deep/out")
    assert "build/deep/out" in repository.files()


@pytest.mark.parametrize(
    "rule_file",
    ["project/.git/info/exclude", "home/.config/git/ignore", "project/sub/.gitignore"],
)
def test_every_source_of_ignore_rules_is_watched(
    repository: Disk, tmp_path: Path, rule_file: str
) -> None:
    repository.write({"sub/notes": b""})
    assert "sub/notes" in repository.files()

    Disk(tmp_path).write({rule_file: b"notes\n"})
    assert "sub/notes" not in repository.files()


def test_files_named_by_settings_are_watched_before_they_exist(
    repository: Disk, home: Disk
) -> None:
    repository.write({"notes": b"", "page": CRLF})
    home.write({".gitconfig": b"[include]\npath = more\n[core]\nexcludesFile = ~/ignored\n"})
    repository.scan()

    home.write({"ignored": b"notes\n"})
    assert repository.files() == {"page": CRLF}

    home.write({"more": b"[core]\nautocrlf\n"})
    assert repository.files() == {"page": LF}


def test_a_windows_checkout_has_the_digest_of_a_linux_one(repository: Disk, tmp_path: Path) -> None:
    files: Files = {"run": Script(LF), "page": LF, "alias": Link("page"), "image": b"\0\r\n"}
    repository.commit(files)
    windows = Disk(tmp_path / "windows")
    settings = ["-c", "core.autocrlf=true", "-c", "core.symlinks=false"]
    windows.git("clone", *settings, str(repository.path), ".")
    windows.git("config", "core.filemode", "false")
    (windows / "run").chmod(0o644)
    (windows / "page").chmod(0o755)

    assert (windows / "page").read_bytes() == CRLF
    assert not (windows / "alias").is_symlink()
    assert windows.scan().root == repository.scan().root == Memory(files).root

    (windows / "run").write_bytes(b"edit\r\n")
    (windows / "alias").write_bytes(b"run")
    windows.write({"new": Script(CRLF)})
    assert windows.files() == {**files, "run": Script(b"edit\n"), "alias": Link("run"), "new": LF}


def test_an_unstaged_chmod_changes_the_snapshot(repository: Disk) -> None:
    repository.commit({"run": b""})
    repository.scan()

    (repository / "run").chmod(0o744)

    assert repository.files() == {"run": Script(b"")}


@pytest.mark.parametrize("autocrlf", ["false", "true", "input"])
@pytest.mark.parametrize(
    "attributes",
    ["", "text", "-text", "binary", "text=auto", "eol=crlf", "text=auto eol=lf", "crlf=input"],
)
def test_line_endings_are_those_that_git_would_commit(
    repository: Disk, autocrlf: str, attributes: str
) -> None:
    repository.commit({"was crlf": CRLF, "was lf": LF})
    repository.write({"was crlf": CRLF * 2, "was lf": CRLF, "mixed": CRLF + LF})
    repository.write({"lone cr": b"a\rb\r\r\n\r", "nul": b"\0" + CRLF})
    repository.scan()
    repository.git("config", "core.autocrlf", autocrlf)
    repository.write({".gitattributes": f"* {attributes}\n".encode()})

    assert repository.files() == repository.what_git_would_commit()


def test_conversion_stops_when_its_attribute_goes(repository: Disk) -> None:
    repository.write({"a/.gitattributes": b"* text\n", "a/b/page": CRLF})
    assert repository.files()["a/b/page"] == LF

    (repository / "a/.gitattributes").unlink()
    assert repository.files() == {"a/b/page": CRLF}


def test_a_crlf_split_between_two_reads_is_converted(repository: Disk) -> None:
    line = b"x" * (MIB - 1)
    repository.write({".gitattributes": b"* text\n", "page": line + b"\r\n"})

    assert repository.files()["page"] == line + b"\n"


def test_more_crlf_files_than_fit_a_command_line_are_converted(repository: Disk) -> None:
    repository.git("config", "core.autocrlf", "true")
    paths = [f"{n:0200}" for n in range(100)]
    repository.write(dict.fromkeys(paths, CRLF))

    assert repository.files() == dict.fromkeys(paths, LF)


def test_lfs_files_are_taken_as_they_are_on_disk(repository: Disk) -> None:
    repository.write({".gitattributes": b"* text=auto\n*.csv filter=lfs\n", "data.csv": CRLF})

    assert repository.files()["data.csv"] == CRLF


def test_a_submodule_gives_its_files_by_its_own_rules(repository: Disk, tmp_path: Path) -> None:
    library = Disk(tmp_path / "library")
    library.git("init")
    library.commit({".gitignore": b"*.o\n", "kept.o": b"", "a.log": b"1"})
    repository.commit({".gitignore": b"*.log\n"})
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.path), "lib")
    repository.scan()

    repository.write({"lib/a.log": b"2", "lib/new.log": b"", "lib/built.o": b""})

    within = {path: file for path, file in repository.files().items() if path.startswith("lib/")}
    assert within == {
        "lib/.gitignore": b"*.o\n",
        "lib/kept.o": b"",
        "lib/a.log": b"2",
        "lib/new.log": b"",
    }


def test_a_stray_git_folder_hides_no_tracked_file(repository: Disk) -> None:
    repository.commit({"vendor/.gitignore": b"*\n", "vendor/code": b""})
    repository.inner("vendor").git("init")
    repository.write({"copy/.git": b"gitdir: ../.git/modules/gone\n", "copy/code": b""})

    assert repository.files().keys() == {"vendor/.gitignore", "vendor/code", "copy/code"}


def test_a_worktree_follows_its_own_index(repository: Disk, tmp_path: Path) -> None:
    repository.commit({".gitignore": b"*.log\n"})
    worktree = Disk(tmp_path / "worktree")
    repository.git("worktree", "add", str(worktree.path))
    worktree.write({"a.log": b""})
    assert worktree.scan().root == repository.scan().root

    worktree.git("add", "--force", "a.log")
    assert "a.log" in worktree.files()


def test_a_subfolder_follows_the_rules_above_it(repository: Disk) -> None:
    repository.commit({".gitignore": b"*.log\n", "apps/web/kept.log": LF, "other": b""})
    web = repository.inner("apps/web")
    web.write({"new.log": b"", "page": CRLF})
    assert web.files() == {"kept.log": LF, "page": CRLF}

    repository.write({"apps/.gitattributes": b"* text=auto\n"})
    assert web.files() == {"kept.log": LF, "page": LF}

    repository.git("add", "--force", "apps/web/new.log")
    assert "new.log" in web.files()


@pytest.mark.parametrize("pattern", [b"*", b"/scratch/", b"demo/"])
def test_a_folder_that_its_repository_ignores_is_walked_plainly(
    repository: Disk, pattern: bytes
) -> None:
    repository.write({".gitignore": pattern})
    demo = repository.inner("scratch/demo")
    demo.write({".gitignore": b"*.log\n", "page": b"", "a.log": b""})

    assert demo.files().keys() == {".gitignore", "page"}


def test_a_folder_that_becomes_a_repository_is_seen(disk: Disk, home: Disk) -> None:
    home.write({".config/git/ignore": b"notes\n"})
    disk.write({"app/notes": b""})
    assert disk.inner("app").files() == {"notes": b""}

    disk.git("init")
    assert disk.inner("app").files() == {}


def test_a_sparse_checkout_is_refused(repository: Disk) -> None:
    repository.commit({"a/page": b"", "b/page": b""})
    root = repository.scan().root

    repository.git("sparse-checkout", "set", "a")
    with pytest.raises(Refusal, match="project' is a sparse checkout"):
        repository.scan()

    repository.git("sparse-checkout", "disable")
    assert repository.scan().root == root


def test_a_broken_repository_is_refused_in_the_words_of_git(repository: Disk) -> None:
    repository.commit({"page": b""})
    (repository / ".git/index").write_bytes(b"broken")

    with pytest.raises(Refusal, match=r"Git cannot read the checkout .*index"):
        repository.scan()


def test_the_variables_of_a_hook_do_not_redirect_git(
    repository: Disk, monkeypatch: pytest.MonkeyPatch
) -> None:
    repository.commit({".gitignore": b"*.log\n", "app/kept.log": b""})
    monkeypatch.setenv("GIT_DIR", ".git")
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/next-index.lock")

    assert repository.inner("app").files() == {"kept.log": b""}


def test_a_checkout_is_walked_plainly_until_git_is_installed(
    repository: Disk, home: Disk, monkeypatch: pytest.MonkeyPatch
) -> None:
    repository.commit({".gitignore": b"*.log\n", "kept.log": b""})
    git = Link(str(shutil.which("git")))
    monkeypatch.setenv("PATH", str(home / "bin"))
    assert repository.files().keys() == {".gitignore"}

    home.write({"bin/git": git})
    assert repository.files().keys() == {".gitignore", "kept.log"}
