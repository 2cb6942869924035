"""Which workspace a job gets, and what happens when one cannot be prepared."""

from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from runs.states import ErrorCode
from runs.trees.tree import digest_of
from runs.workspaces.jobs import STOPPED, Control, Job
from tests.runs.workspaces.support import (
    Executable,
    Worker,
    command,
    is_alive,
    read,
    wait_until,
)

LARGE = "0123456789" * 110_000


def test_a_workspace_is_kept_for_its_own_project_alone(worker: Worker) -> None:
    shop, blog = worker.tree(project="shop"), worker.tree(project="blog")
    assert shop != blog
    assert worker.tree(project="shop") == shop


def test_jobs_at_once_get_a_workspace_each_and_return_to_it(
    worker: Worker, threads: ThreadPoolExecutor
) -> None:
    controls = {"old": Control(), "new": Control()}
    running = {
        version: threads.submit(worker.run, "pwd; sleep 60", {"v": version}, control=control)
        for version, control in controls.items()
    }
    wait_until(lambda: all(control.log() for control in controls.values()))
    for control in controls.values():
        control.stop()
    trees = {version: Path(job.result().log.strip()) for version, job in running.items()}
    assert trees["old"] != trees["new"]
    assert {version: worker.tree({"v": version}) for version in trees} == trees


def test_many_threads_each_see_their_own_snapshot(
    worker: Worker, threads: ThreadPoolExecutor
) -> None:
    versions = [str(number % 5) for number in range(100)]
    endings = threads.map(lambda v: worker.run("cat *; echo x >> v; touch w", {"v": v}), versions)
    assert [ending.log for ending in endings] == versions


def test_the_longest_idle_workspace_makes_room(tmp_path: Path) -> None:
    worker = Worker(tmp_path, max_idle=2)
    with closing(worker.pool):
        first, *others = [worker.tree(project=name) for name in ("shop", "blog", "wiki")]
        wait_until(lambda: not first.parent.exists())
        assert [worker.tree(project=name) for name in ("blog", "wiki")] == others


def test_large_files_come_in_pieces_and_small_ones_in_batches(worker: Worker) -> None:
    files = {"large": LARGE, "copy": Executable(LARGE), **{str(n): str(n) for n in range(1000)}}
    assert read(worker.tree(files)) == files
    assert [len(batch) for batch in worker.store.batches] == [900, 100]


def test_a_sync_that_is_stopped_is_finished_by_the_next_job(
    worker: Worker, monkeypatch: pytest.MonkeyPatch
) -> None:
    files = {str(number): str(number) for number in range(1000)}
    control, blobs = Control(), worker.store.blobs

    def stop_meanwhile(digests: Collection[str]) -> Mapping[str, bytes]:
        control.stop()
        return blobs(digests)

    monkeypatch.setattr(worker.store, "blobs", stop_meanwhile)
    assert worker.run("true", files, control=control) == STOPPED
    del files["999"]
    assert read(worker.tree(files)) == files
    assert [len(batch) for batch in worker.store.batches] == [900, 99]


@pytest.mark.parametrize("text", ["small", LARGE], ids=["small", "large"])
def test_a_truncated_blob_fails_the_preparation(worker: Worker, text: str) -> None:
    job = Job("shop", worker.store.add({"file": text}), command("true"))
    worker.store.known_blobs[digest_of(text.encode())] = b"x"
    ending = worker.pool.run(job, Control())
    assert (ending.exit_code, ending.error_code) == (None, ErrorCode.PREPARATION_FAILED)
    assert read(worker.tree({"file": text})) == {"file": text}


def test_a_store_that_raises_fails_the_preparation(worker: Worker) -> None:
    ending = worker.pool.run(Job("shop", "unknown", command("true")), Control())
    assert ending.error_code is ErrorCode.PREPARATION_FAILED


def test_a_file_that_cannot_be_written_is_named(worker: Worker) -> None:
    ending = worker.run("true", {"n" * 300: ""})
    assert ending.error_code is ErrorCode.PREPARATION_FAILED
    assert f"File name too long: '{'n' * 300}'" in ending.message


def test_a_command_whose_changes_cannot_be_checked_has_no_verdict(worker: Worker) -> None:
    ending = worker.run("rm file", {"file": ""}, covered=[("", "unknown")])
    assert (ending.exit_code, ending.error_code) == (None, ErrorCode.ABNORMAL_EXIT)


def test_closing_stops_jobs_and_leaves_nothing(worker: Worker, threads: ThreadPoolExecutor) -> None:
    control = Control()
    running = threads.submit(worker.run, "echo $$ $PPID; sleep 60", control=control)
    wait_until(control.log)
    worker.pool.close()
    assert running.result()[:2] == (None, None)
    assert not any(is_alive(int(pid)) for pid in control.log().split())
    assert not any(worker.folder.iterdir())
    assert worker.run("true") == STOPPED
