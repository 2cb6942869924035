from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.runs.workspaces.support import Worker


@pytest.fixture
def worker(tmp_path: Path) -> Iterator[Worker]:
    worker = Worker(tmp_path / "workspaces")
    with closing(worker.pool):
        yield worker


@pytest.fixture(scope="module", params=[{}, {"max_watches": 0}], ids=["inotify", "scan"])
def either_worker(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Worker]:
    """One for each way of noticing changes. Tests share it, as Runs share a real one."""
    worker = Worker(tmp_path_factory.mktemp("workspaces"), **request.param)
    with closing(worker.pool):
        yield worker


@pytest.fixture
def threads(worker: Worker) -> Iterator[ThreadPoolExecutor]:
    with ThreadPoolExecutor(4) as threads:
        yield threads
        worker.pool.close()
