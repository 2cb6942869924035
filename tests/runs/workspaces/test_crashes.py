"""Killed workers and launchers leave no command running."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from runs.states import ErrorCode
from runs.workspaces.jobs import Control
from runs.workspaces.pool import reap_orphans
from tests.runs.workspaces.support import Worker, command, is_alive, launcher_of, read, wait_until

BUSY_WORKER = """
import sys, pathlib
from tests.runs.workspaces.support import Worker
Worker(pathlib.Path(sys.argv[1])).run(sys.argv[2], {"file": "old"})
"""


class Busy(NamedTuple):
    """A worker in another process, in the middle of a command."""

    folder: Path
    worker: subprocess.Popen[bytes]
    launcher: int
    commands: list[int]

    def kill_with_its_launcher(self) -> None:
        self.worker.send_signal(signal.SIGSTOP)  # Neither may tidy up after the other.
        os.waitpid(self.worker.pid, os.WUNTRACED)
        os.kill(self.launcher, signal.SIGKILL)
        wait_until(lambda: not is_alive(self.launcher))
        self.worker.kill()
        self.worker.wait()


@pytest.fixture
def busy(tmp_path: Path) -> Iterator[Busy]:
    folder = tmp_path / "workspaces"
    script = "touch leftover; sleep 60 & echo $$ $! > new; mv new pids; wait"
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_WORKER, folder, script],
        cwd=Path(__file__).parents[3],
        start_new_session=True,
    ) as worker:
        wait_until(lambda: any(folder.glob("*/*/tree/pids")))
        commands = list(map(int, next(folder.glob("*/*/tree/pids")).read_text().split()))
        yield Busy(folder, worker, launcher_of(commands[0]), commands)
        worker.kill()
    reap_orphans(folder)


def test_killing_the_workers_process_group_ends_its_commands(busy: Busy) -> None:
    os.killpg(busy.worker.pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(busy.launcher))
    assert not any(map(is_alive, busy.commands))


def test_orphans_are_reaped_by_their_own_folder_alone(busy: Busy, tmp_path: Path) -> None:
    busy.kill_with_its_launcher()
    reap_orphans(tmp_path / "work")
    assert all(map(is_alive, busy.commands))
    reap_orphans(busy.folder)
    wait_until(lambda: not any(map(is_alive, busy.commands)))


def test_a_new_pool_trusts_and_keeps_nothing_of_a_killed_one(busy: Busy) -> None:
    busy.kill_with_its_launcher()
    worker = Worker(busy.folder)
    with closing(worker.pool):
        assert read(worker.tree({"file": "old"})) == {"file": "old"}
    assert not any(busy.folder.iterdir())


def test_a_second_worker_on_the_folder_leaves_the_first_alone(busy: Busy) -> None:
    reap_orphans(busy.folder)
    Worker(busy.folder).pool.close()
    assert all(map(is_alive, [busy.launcher, *busy.commands]))
    assert len(list(busy.folder.rglob("leftover"))) == 1


@pytest.mark.parametrize("which", ["launcher", "spawner"])
def test_a_process_that_died_while_idle_is_replaced_unnoticed(worker: Worker, which: str) -> None:
    spawner = psutil.Process(int(worker.run("echo $PPID", {"file": "text"}).log))
    victim = spawner.pid if which == "spawner" else spawner.ppid()
    os.kill(victim, signal.SIGKILL)
    wait_until(lambda: not is_alive(victim))
    assert worker.run("cat file", {"file": "text"}).log == "text"


def test_a_launcher_that_dies_takes_its_command_along(
    worker: Worker, threads: ThreadPoolExecutor
) -> None:
    control = Control()
    running = threads.submit(worker.run, "touch junk; echo $$; sleep 60", control=control)
    wait_until(control.log)
    shell = int(control.log())
    os.kill(launcher_of(shell), signal.SIGKILL)
    assert running.result()[:2] == (None, ErrorCode.ABNORMAL_EXIT)
    wait_until(lambda: not is_alive(shell))
    assert read(worker.tree()) == {}


@pytest.mark.parametrize(("name", "code"), [("KILL", "ABNORMAL_EXIT"), ("STOP", "TIMEOUT")])
def test_a_command_that_signals_its_parent_has_no_verdict(
    worker: Worker, name: str, code: str
) -> None:
    script = f"sleep 60 & echo $!; kill -{name} $PPID"
    ending = worker.run(command("sh", "-c", script, timeout_ms=300))
    assert (ending.exit_code, ending.error_code) == (None, code)
    assert not is_alive(int(ending.log))
    assert worker.run("true").exit_code == 0
