"""Every command sees its Snapshot exactly, whatever came before it."""

import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.states import ErrorCode
from runs.workspaces.jobs import Ending
from tests.runs.workspaces.support import Executable, Files, Link, Worker, granting, read

SOURCES: Files = {"a.txt": "aaa", "run": Executable("x"), "link": Link("a.txt"), "in/b.txt": "bbb"}
FILES: Files = {"docs/c.txt": "ccc", **{f"src/{path}": file for path, file in SOURCES.items()}}


def python(code: str) -> str:
    return shlex.join([sys.executable, "-S", "-c", code])


def judge_sources(worker: Worker, script: str) -> Ending:
    """Run a script that covers `src`, and check that its workspace is repaired in place."""
    tree = worker.tree(FILES)
    ending = worker.run(f"set -e; {script}", FILES, covered=[("src", worker.store.add(SOURCES))])
    assert worker.tree(FILES) == tree
    assert read(tree) == FILES
    assert sorted(path.name for path in tree.parent.iterdir()) == ["home", "output", "tmp", "tree"]
    assert not [*tree.parent.glob("[ho]*/*"), *tree.parent.glob("tmp/*")]
    return ending


EVERYTHING = "src/a.txt, src/in/b.txt, src/link, src/run"
MMAP = "import mmap; f = open('src/a.txt', 'r+b'); mmap.mmap(f.fileno(), 0)[0] = 0"


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("printf bbb > src/a.txt", "src/a.txt"),
        ("cp -p src/a.txt old; printf bbb > src/a.txt; touch -r old src/a.txt", "src/a.txt"),
        ("rm src/a.txt", "src/a.txt"),
        ("chmod +x src/a.txt; chmod -x src/run", "src/a.txt, src/run"),
        ("ln -sf run src/link", "src/link"),
        ("mv src/a.txt copy; ln -s ../copy src/a.txt", "src/a.txt"),
        ("rm src/a.txt; mkfifo src/a.txt", "src/a.txt"),
        ("rm src/a.txt; mkdir -p src/a.txt/deep", "src/a.txt"),
        ("ln src/a.txt alias; printf bbb > alias; rm alias", "src/a.txt"),
        (python(MMAP), "src/a.txt"),
        ("mv src/in src/out", "src/in/b.txt"),
        ("mv src/in moved; ln -s ../moved src/in", "src/in/b.txt"),
        ("mv src t; printf xxx > t/in/b.txt; mv t src", "src/in/b.txt"),
        ("printf xxx > src/in/b.txt; chmod 0 src/in/b.txt src/in src", "src/in/b.txt"),
        ("mv src t; mv docs src; mv t docs", EVERYTHING),
        ('cd /; rm -r "$ARTIFACTIZE_WORKSPACE_DIR" "$HOME" "$TMPDIR"', EVERYTHING),
    ],
)
def test_changing_a_covered_file_is_an_error(
    either_worker: Worker, script: str, named: str
) -> None:
    ending = judge_sources(either_worker, script)
    assert (ending.exit_code, ending.error_code) == (None, ErrorCode.INPUT_CHANGED)
    assert ending.message.endswith(f": {named}.")


@pytest.mark.parametrize(
    "script",
    [
        "touch src/a.txt src",
        "printf aaa > src/a.txt",
        "cp -R src copy; rm -r src; mv copy src",
        "chmod 0 src/a.txt src/in src .",
        "printf xxx > docs/c.txt",
        "rm -r docs",
        "touch new src/.new \"$(printf 'line\\nbreak')\"; mkdir empty",
        "mkdir -p new/deep; touch new/deep/file; chmod 0 new/deep new",
        'touch "$HOME/.rc" "$TMPDIR/t" "$ARTIFACTIZE_OUTPUT_DIR/o" ../beside',
        python("import os\nfor _ in range(1100): os.mkdir('deeper'); os.chdir('deeper')"),
    ],
)
def test_other_changes_are_undone_and_leave_the_verdict(either_worker: Worker, script: str) -> None:
    ending = judge_sources(either_worker, script)
    assert (ending.exit_code, ending.error_code) == (0, None)


def test_a_write_through_a_hard_link_elsewhere_is_noticed(
    either_worker: Worker, tmp_path: Path
) -> None:
    alias = tmp_path / "alias"
    ending = judge_sources(either_worker, f"ln src/a.txt {alias}; printf bbb > {alias}; rm {alias}")
    assert ending.error_code is ErrorCode.INPUT_CHANGED


def test_cleaning_never_follows_a_link(either_worker: Worker, tmp_path: Path) -> None:
    outside = {"b.txt": "mine", "new": "mine too"}
    for name, text in outside.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o644)
    script = f"""touch src/in/new; rm -r src/in docs/c.txt "$HOME"; mkdir junk
        for link in src/in junk/link "$HOME"; do ln -s {tmp_path} "$link"; done
        ln -s {tmp_path}/b.txt docs/c.txt"""
    judge_sources(either_worker, script)
    assert read(tmp_path) == outside


def test_a_sync_never_follows_a_link(either_worker: Worker, tmp_path: Path) -> None:
    tree = either_worker.tree(FILES)
    (tree / "docs").rename(tmp_path / "docs")
    (tree / "docs").symlink_to(tmp_path / "docs")
    assert either_worker.run("cat docs/c.txt", {"docs/c.txt": "new"}).log == "new"
    assert read(tmp_path) == {"docs/c.txt": "ccc"}


def test_a_folder_that_was_moved_away_no_longer_matters(
    either_worker: Worker, tmp_path: Path
) -> None:
    judge_sources(either_worker, f"mv docs {tmp_path}")
    files = {"docs": Link("src"), "src/a.txt": "aaa"}
    either_worker.run(f"touch {tmp_path}/docs/a.txt", files)
    assert read(either_worker.tree(files)) == files


def test_a_folder_that_was_made_anew_is_still_watched(either_worker: Worker) -> None:
    judge_sources(either_worker, "rm -r docs; mkdir docs")
    assert judge_sources(either_worker, "touch docs/new").exit_code == 0


def test_changes_made_between_commands_are_undone(either_worker: Worker) -> None:
    tree = either_worker.tree(FILES)
    (tree / "docs/c.txt").write_text("xxx")
    (tree / "docs/new").touch()
    assert either_worker.run("ls docs; cat docs/*", FILES).log == "c.txt\nccc"


@pytest.mark.parametrize("may_write_outside", [False, True])
def test_a_workspace_that_outgrows_its_watches_still_notices_changes(
    tmp_path: Path, outside: Path, may_write_outside: bool
) -> None:
    options = {"confinement": granting(outside)} if may_write_outside else {}
    alias = f"{outside}/alias" if may_write_outside else "$TMPDIR/deep/alias"
    through_a_link = f"mkdir $TMPDIR/deep; ln src/a.txt {alias}; printf bbb > {alias}; rm {alias}"
    if may_write_outside:  # Without a sign in any of the workspace's folders.
        through_a_link = through_a_link.partition("; ")[2]
    worker = Worker(tmp_path / "workspaces", max_watches=8, **options)
    try:
        worker.tree({"small": ""})
        for script in ("rm src/run", "chmod +x src/in/b.txt", python(MMAP), through_a_link):
            assert judge_sources(worker, script).error_code is ErrorCode.INPUT_CHANGED
    finally:
        worker.pool.close()


def test_a_long_list_of_changed_files_is_cut_short(worker: Worker) -> None:
    files = {f"{number:02}": "" for number in range(25)}
    ending = worker.run("rm *", files, covered=[("", worker.store.add(files))])
    assert ending.message.endswith("08, 09 and 15 more.")


def test_a_sync_writes_only_the_difference_and_gives_it_a_newer_time(either_worker: Worker) -> None:
    tree = either_worker.tree(FILES)
    before = {path: (tree / path).lstat().st_mtime_ns for path in FILES}
    either_worker.store.batches.clear()
    either_worker.tree({**FILES, "src/a.txt": "new"})
    after = {path: (tree / path).lstat().st_mtime_ns for path in FILES}
    assert after.pop("src/a.txt") > max(before.values())
    assert after.items() < before.items()
    assert [len(batch) for batch in either_worker.store.batches] == [1]


NAMES = ["a", "b", "\u00e9 c"]
paths = st.lists(st.sampled_from(NAMES), min_size=1, max_size=3).map("/".join)
texts = st.sampled_from(["", "one", "two"])
snapshots = st.dictionaries(
    paths, texts | texts.map(Executable) | st.sampled_from(NAMES).map(Link), max_size=8
).map(
    lambda files: {
        path: file
        for path, file in files.items()
        if not any(other.startswith(f"{path}/") for other in files)
    }
)
DAMAGE = [
    "printf six > {0}",
    "printf six 1<> {0}",
    "rm -rf {0}",
    "mv {0} {1}",
    "mv {0} swap; mv {1} {0}; mv swap {1}",
    "mkdir -p {0}",
    "chmod 0 {0}",
    "chmod +x {0}",
    "ln -f {0} {1}",
    'rm -rf {0}; ln -s "$PWD"/{1} {0}',
    'mv {0} "$TMPDIR"',
]
damage = st.builds(
    str.format, st.sampled_from(DAMAGE), paths.map(shlex.quote), paths.map(shlex.quote)
)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.tuples(snapshots, st.lists(damage, max_size=5)), min_size=1, max_size=3))
def test_any_history_leaves_the_workspace_equal_to_its_snapshot(
    either_worker: Worker, history: list[tuple[Files, list[str]]]
) -> None:
    tree = either_worker.tree()
    for files, steps in history:
        assert either_worker.tree(files) == tree
        assert read(tree) == files
        assert either_worker.run("\n".join([*steps, "true"]), files).exit_code == 0
        assert either_worker.tree(files) == tree
        assert read(tree) == files
