"""What setups and caches carry from one command to the next, and what they do not."""

import sys
from contextlib import closing

import pytest

from runs.artifacts.commands import Setup
from runs.states import ErrorCode
from runs.workspaces.jobs import Control
from runs.workspaces.reads import Extent
from tests.runs.workspaces.support import Link, Worker, command, read, wait_until

traced = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")


def setup(script, name="web", **fields):
    made = Setup(name, (("sh", "-ec", script),), "", (), (), 30_000, digest=script)
    return made._replace(**fields)


def needing(script, *setups, **fields):
    return command("sh", "-ec", script)._replace(setups=setups, **fields)


def test_a_setup_runs_once_and_only_for_those_that_name_it(worker, outside):
    script = f"echo ran >> {outside}/runs; mkdir bin; echo 'echo hello' > bin/hi; chmod +x bin/hi"
    web = setup(script, cwd="web", path=("web/bin",))
    greet = needing("hi", web)

    def runs():
        return len((outside / "runs").read_text().split())

    assert [worker.run(greet, {"web/a": text}).log for text in "12"] == ["hello\n"] * 2
    assert worker.run("ls web", {"web/a": "2"}).log == "a\n"
    assert (worker.run(greet, {"web/a": "2"}).log, runs()) == ("hello\n", 1)
    worker.run(needing("hi", web._replace(digest="new inputs")), {"web/a": "2"})
    assert runs() == 2
    worker.run(needing("hi", web._replace(digest="new inputs")), {"web/a": "2"}, trusted=True)
    assert runs() == 3


def test_a_later_setup_builds_on_an_earlier_one(worker):
    tools = setup("mkdir bin; echo 'echo > $1' > bin/put; chmod +x bin/put", "tools", path=("bin",))
    assert worker.run(needing("ls bin", tools, setup("put bin/more"))).log == "more\nput\n"
    assert worker.run(needing("ls bin", tools)).log == "put\n"


def test_nothing_that_an_eval_does_to_a_setups_products_reaches_the_next(worker, outside):
    web = setup(
        f"""test ! -e {outside}/ran; touch {outside}/ran; mkdir -p src/deps/sub "$HOME/.store"
        echo one > src/deps/sub/x; ln src/deps/sub/x "$HOME/.store/x"; ln -s sub/x src/deps/link
        touch -d @1000 src/deps/sub/x; echo top > top; chmod 555 src/deps; touch "$TMPDIR/t" """
    )
    look = """cat src/deps/link top "$HOME/.store/x"; ls -A "$TMPDIR"; cd "$HOME"; find .
        cd "$OLDPWD"; find . | sort; stat -c '%a %Y' src/deps/sub/x"""
    first = worker.run(needing(look, web), {"src/a": ""})
    assert first.log.startswith("one\ntop\none\n.\n./.store\n")
    assert first.log.endswith("644 1000\n")
    (outside / "deps").mkdir()
    for damage in (
        "echo two > src/deps/sub/x; touch -d @1000 src/deps/sub/x; echo pot > top",
        'touch src/deps/sub/new "$HOME/.store/new" "$HOME/new"; ln -sf sub src/deps/link',
        "ln src/deps/sub/x alias; echo two > alias; rm alias",
        "chmod 0 src/deps/sub/x src/deps/sub src/deps src",
        'rm -r src/deps/sub "$HOME"; touch src/deps/sub',
        f"mv src gone; ln -s {outside} src",
    ):
        assert worker.run(needing(damage, web), {"src/a": ""}).exit_code == 0
        assert worker.run(needing(look, web), {"src/a": ""}).log == first.log, damage
    assert (outside / "deps").is_dir()
    assert read(worker.tree({"src/a": ""})) == {"src/a": ""}


@traced
def test_what_a_setup_read_counts_for_its_evals_and_renews_it(worker):
    web = setup(
        "mkdir deps; cp lib/* deps; ln -s ../linked deps/link; echo $$ > deps/pid; : > lock"
    )
    files = {"lib/a": "1", "linked": "L", "lock": "locked", "other": ""}
    first = worker.run(needing("cat deps/* lock", web), files)
    assert first.reads[:2] == ({"lib/a", "linked", "lock"}, {"lib"})

    def log(**changes):
        return worker.run(needing("cat deps/* lock", web), files | changes).log

    assert first.log.endswith("locked")
    assert log(other="edited") == first.log
    assert log(**{"lib/a": "2"}).startswith("2L")
    assert log(**{"lib/a": "2", "lib/b": "3"}).startswith("23L")


@pytest.mark.parametrize(
    ("script", "timeout_ms", "cause"),
    [("exit 3", 30_000, "exited with 3"), ("sleep 60", 200, "past its 0.2 s timeout")],
)
def test_a_failed_setup_is_an_error_with_its_log(worker, script, timeout_ms, cause):
    web = setup(f"touch half; echo no network; {script}", timeout_ms=timeout_ms)
    ending = worker.run(needing("echo judged", web))
    assert (ending.exit_code, ending.error_code) == (None, ErrorCode.SETUP_FAILED)
    assert "The setup web failed" in ending.message
    assert cause in ending.message
    assert ending.log.endswith("\nno network\n")
    assert worker.run("ls").log == ""


def test_a_stopped_setup_is_not_taken_for_done(worker, threads, outside):
    job = needing("cat made", setup(f"echo $$; test -e {outside}/go || sleep 60; echo ok > made"))
    control = Control()
    running = threads.submit(worker.run, job, control=control)
    wait_until(lambda: control.log().count("\n") == 2)
    control.stop()
    assert running.result()[:2] == (None, None)
    (outside / "go").touch()
    assert worker.run(job).log == "ok\n"


def test_only_a_setup_gets_the_admins_settings_and_each_gets_its_own_secrets(tmp_path):
    proxy = {"HTTPS_PROXY": "http://me:pass%21word@proxy.example"}
    worker = Worker(tmp_path, setup_environment=proxy, setup_files={".config/index": b"mirror\n"})
    show = 'echo "${HTTPS_PROXY-none} ${NPM:+npm} ${KEY:+key} ${NPM-}${KEY-}"'
    web = setup(f'cat "$HOME/.config/index" > seen; {show} >> seen', secrets=("NPM",))
    job = needing(f"cat seen; {show}", web, secrets=("KEY",))
    with closing(worker.pool):
        log = worker.run(job, secrets={"NPM": "npm-token", "KEY": "api-key"}).log
    assert log == "mirror\nhttp://me:***@proxy.example npm  ***\nnone  key ***\n"


def test_a_setup_runs_again_for_a_new_value_of_its_own_secrets(worker):
    web = setup("echo $$ ${#NPM} > made", secrets=("NPM",))
    job = needing("cat made", web, secrets=("KEY",))
    values = [("old-token", "old-key"), ("old-token", "new-key"), ("newer-token", "new-key")]
    first, same, renewed = (worker.run(job, secrets={"NPM": a, "KEY": b}).log for a, b in values)
    assert first == same
    assert renewed.endswith(" 11\n")


COUNT = "mkdir -p out/cache; echo >> out/cache/runs; wc -l < out/cache/runs"


def test_a_cache_is_kept_for_its_own_eval_and_command_alone(worker):
    def runs(owner, script=COUNT, **job):
        counting = needing(script, cache=("out/cache",))
        return worker.run(counting, {"file": ""}, cache_owner=owner, **job).log.strip()

    assert [runs(owner) for owner in ("a/x", "a/x", "a/y", "a/x")] == ["1", "2", "1", "3"]
    assert worker.run("ls", {"file": ""}).log == "file\n"
    assert runs("a/x", trusted=True) == "1"
    assert runs("a/x", f"{COUNT} # other flags") == "1"
    ending_as_told = f'{COUNT}; eval "$(cat)"'
    ends = [b"", b"kill -9 $$", b"", b"echo > file", b""]
    assert [runs("a/z", ending_as_told, stdin=end) for end in ends] == ["1", "2", "1", "2", "1"]


def test_a_cache_starts_empty_after_a_change_that_file_times_do_not_show(either_worker):
    def run(name, files):
        job = needing(f"cat {name}; {COUNT}", cache=("out/cache",))
        ending = either_worker.run(job, files | {"a": "", "b": ""}, cache_owner=name)
        return ending.log.split()[-1], ending.reads.extent

    before = {"edited": "", "src/kept": "", "src/deleted": "", "link": Link("a")}
    after = {"edited": "\n", "src/kept": "", "link": Link("b")}
    names = ("edited", "src/*", "link")
    assert [run(name, before)[0] for name in names * 2] == list("111222")
    edited, *others = (run(name, after) for name in names)
    assert edited in {("3", Extent.EXACT), ("1", Extent.WHOLE)}
    assert [count for count, _ in others] == ["1", "1"]


@traced
def test_a_warm_command_that_overlooks_a_change_is_repeated_cold(worker):
    def run(build, files):
        script = f"mkdir -p out; test -e out/built || {build} > out/built; cat out/built"
        return worker.run(needing(script, cache=("out",)), files, cache_owner=build).log

    builds = ("cat header", "ls src")
    assert [run(each, {"header": "old", "src/a": ""}) for each in builds] == ["old", "a\n"]
    changed = {"header": "new", "src/a": "", "src/b": ""}
    edited, added = (run(each, changed) for each in builds)
    assert edited.startswith("[artifactize: header has changed")
    assert edited.endswith("]\nnew")
    assert added.endswith("]\na\nb\n")
    assert [run(each, changed) for each in builds] == ["new", "a\nb\n"]


def test_a_cache_may_lie_in_a_setups_products_but_never_behind_a_link(worker):
    job = needing(COUNT, setup("mkdir -p out/cache; echo > out/cache/runs"), cache=("out/cache",))
    assert [worker.run(job, cache_owner=owner).log.strip() for owner in "aab"] == ["2", "3", "2"]
    files = {"out": Link("docs"), "docs/cache/page": ""}
    for _ in range(2):
        assert worker.run(needing(COUNT, cache=("out/cache",)), files).log.strip() == "1"


@traced
def test_a_warm_command_answers_for_what_the_cold_one_read(worker):
    job = command(sys.executable, "-S", "test.py")._replace(cache=("lib/__pycache__",))

    def run(test, value):
        files = {"test.py": f"from lib.a import x; print(x) # {test}", "lib/a.py": f"x = {value}"}
        ending = worker.run(job, files, cache_owner="app/test")
        return ending.log, "lib/a.py" in ending.reads.files

    # The last edit keeps the file's size, and comes within a second of the first write.
    assert [run(1, 1), run(2, 1), run(2, 2)] == [("1\n", True), ("1\n", True), ("2\n", True)]
