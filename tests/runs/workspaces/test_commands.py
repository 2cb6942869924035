"""How a command starts, and how it ends."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from runs.artifacts.commands import Command
from runs.states import ErrorCode
from runs.workspaces.jobs import STOPPED, Control
from tests.runs.workspaces.support import Executable, Worker, command, is_alive, wait_until

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs a child subreaper")


def environment_of(worker: Worker, **env: str) -> dict[str, str]:
    lines = worker.run(command("env", **env)).log.splitlines()
    return dict(line.split("=", 1) for line in lines)


def test_the_exit_code_and_both_streams_are_reported_in_order(worker: Worker) -> None:
    ending = worker.run("echo one; echo two >&2; echo three; exit 3")
    assert (ending.exit_code, ending.error_code) == (3, None)
    assert (ending.log, ending.stdout) == ("one\ntwo\nthree\n", b"")


def test_no_shell_reads_the_arguments(worker: Worker) -> None:
    assert worker.run(command("echo", "$HOME *; \u00e9"), {"a": ""}).log == "$HOME *; \u00e9\n"


def test_references_and_relative_programs_are_found_in_the_workspace(worker: Worker) -> None:
    files = {"web/bin/show": Executable('#!/bin/sh\ncat "$1"'), "docs/a b.md": "text"}
    show = Command((("bin/show", None), ("", "docs/a b.md")), "web", (), 30_000)
    assert worker.run(show, files).log == "text"


def test_a_bare_name_is_looked_up_on_the_commands_own_path(worker: Worker) -> None:
    files = {"bin/greet": Executable("#!/bin/sh\necho hello")}
    assert worker.run(command("greet", PATH="bin"), files).log == "hello\n"
    assert worker.run(command("greet"), files).error_code is ErrorCode.SPAWN_FAILED


@pytest.mark.parametrize(
    ("argv", "cwd", "reason"),
    [
        (["no-such-program"], "", "not found on the worker's PATH"),
        (["./plain"], "", "Permission denied"),
        (["./no-shebang"], "", "Exec format error"),
        (["true"], "absent", "working folder"),
        (["echo", "a\0b"], "", "null byte"),
    ],
)
def test_a_program_that_cannot_start_is_named(
    either_worker: Worker, argv: list[str], cwd: str, reason: str
) -> None:
    files = {"plain": "#!/bin/sh\n", "no-shebang": Executable("true\n")}
    ending = either_worker.run(command(*argv, cwd=cwd), files)
    assert (ending.exit_code, ending.error_code) == (None, ErrorCode.SPAWN_FAILED)
    assert argv[0] in ending.message
    assert reason in ending.message


def test_the_environment_is_clean(worker: Worker, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("DATABASE_URL", "secret")
    env = environment_of(worker, MODE="strict", LANG="C")
    workspace = worker.tree().parent
    assert "DATABASE_URL" not in env
    assert (env["MODE"], env["LANG"], env["PATH"]) == ("strict", "C", os.environ["PATH"])
    assert env["HOME"] == f"{workspace}/home"
    assert env["ARTIFACTIZE_WORKSPACE_DIR"] == f"{workspace}/tree"
    assert env["ARTIFACTIZE_OUTPUT_DIR"] == f"{workspace}/output"
    temporary = {env[name] for name in ("TMPDIR", "TMP", "TEMP", "ARTIFACTIZE_TMP_DIR")}
    assert temporary == {f"{workspace}/tmp"}


def test_shims_still_find_their_toolchains(
    worker: Worker, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    (tmp_path / ".rustup").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("RUSTUP_HOME", raising=False)
    monkeypatch.setenv("PYENV_ROOT", "/opt/pyenv")
    env = environment_of(worker)
    assert (env["RUSTUP_HOME"], env["PYENV_ROOT"]) == (f"{tmp_path}/.rustup", "/opt/pyenv")


def test_a_command_inherits_no_descriptor_and_no_ignored_signal(worker: Worker) -> None:
    script = "import os; print([n for n in range(99) if os.path.exists(f'/dev/fd/{n}')])"
    assert worker.run(command(sys.executable, "-c", script)).log == "[0, 1, 2]\n"
    assert worker.run("yes | head -n 1").log == "y\n"


def test_stdin_can_name_the_folders_of_the_workspace(worker: Worker) -> None:
    script = 'test "$(cat)" = "$ARTIFACTIZE_WORKSPACE_DIR $ARTIFACTIZE_OUTPUT_DIR $TMPDIR"'
    assert worker.run(script, stdin=lambda folders: " ".join(folders).encode()).exit_code == 0


def test_regular_output_files_come_back_while_they_fit(worker: Worker) -> None:
    script = """cd "$ARTIFACTIZE_OUTPUT_DIR"; mkdir sub; mkfifo pipe; printf 1234 > a
        printf 123 > b; printf 12 > sub/c; ln -s "$OLDPWD/file" a-link; ln -s "$OLDPWD" a-tree"""
    ending = worker.run(script, {"file": "x"}, output_bytes=6)
    assert ending.outputs.files == {"a": b"1234", "sub/c": b"12"}
    assert ending.outputs.left_out == 1
    assert worker.run(script, {"file": "x"}).outputs.files == {}


def test_a_script_gets_stdin_and_its_stdout_is_kept_apart(worker: Worker) -> None:
    ending = worker.run("echo noise >&2; cat", stdin=b"\xff" * 200_000, keeps_stdout=True)
    assert ending.stdout == b"\xff" * (128 * 1024 + 1)
    assert "noise" in ending.log
    assert worker.run("wc -c").log.strip() == "0"


def test_a_signal_is_no_verdict(worker: Worker) -> None:
    ending = worker.run("kill -KILL $$")
    assert (ending.exit_code, ending.error_code) == (None, ErrorCode.ABNORMAL_EXIT)
    assert f"signal {signal.SIGKILL:d}" in ending.message


def test_a_timeout_is_no_verdict_even_if_the_command_then_exits_0(worker: Worker) -> None:
    ending = worker.run(command("sh", "-c", "trap 'exit 0' TERM; sleep 60 & wait", timeout_ms=200))
    assert (ending.exit_code, ending.error_code) == (None, ErrorCode.TIMEOUT)
    assert "0.2 s" in ending.message


def test_endless_output_is_capped_and_can_be_stopped(
    worker: Worker, threads: ThreadPoolExecutor
) -> None:
    control = Control()
    running = threads.submit(worker.run, "echo first; yes", control=control)
    wait_until(lambda: control.output_size > 2_000_000)
    control.stop()
    log = running.result().log
    assert log.startswith("first\ny\n")
    assert "bytes left out]" in log
    assert len(log) < 513 * 1024


def test_a_stop_asks_first_and_then_kills(worker: Worker, threads: ThreadPoolExecutor) -> None:
    control = Control()
    script = "trap 'echo asked' TERM; echo $$; while :; do sleep 60 & wait; done"
    running = threads.submit(worker.run, script, control=control)
    wait_until(control.log)
    control.stop()
    ending = running.result()
    pid, *replies = ending.log.split()
    assert (ending.exit_code, ending.error_code) == (None, None)
    assert "asked" in replies
    assert not is_alive(int(pid))


def test_a_job_stopped_beforehand_never_starts(worker: Worker, outside: Path) -> None:
    control = Control()
    control.stop()
    assert worker.run(command("touch", f"{outside}/ran"), control=control) == STOPPED
    assert not (outside / "ran").exists()


def test_a_late_stop_does_not_hit_the_next_job(
    worker: Worker, threads: ThreadPoolExecutor, tmp_path: Path
) -> None:
    first, second = Control(), Control()
    worker.run("true", control=first)
    script = f"echo waiting; until test -e {tmp_path}/go; do sleep 0.01; done"
    running = threads.submit(worker.run, script, control=second)
    wait_until(second.log)
    first.stop()
    (tmp_path / "go").touch()
    assert running.result().exit_code == 0


def test_a_background_child_neither_holds_up_nor_outlives_its_command(worker: Worker) -> None:
    ending = worker.run("sleep 600 & echo $!")
    assert ending.exit_code == 0
    assert not is_alive(int(ending.log))


@linux_only
def test_a_daemon_does_not_outlive_its_command(worker: Worker) -> None:
    script = (
        "import subprocess as s; "
        "print(s.Popen(['/bin/sleep', '600'], start_new_session=True, env={}).pid)"
    )
    ending = worker.run(command(sys.executable, "-c", script))
    assert ending.exit_code == 0
    assert not is_alive(int(ending.log))
