from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.runs.workspaces.support import Worker, granting


@pytest.fixture
def outside(tmp_path: Path) -> Path:
    """A folder that the worker's commands may write to."""
    (tmp_path / "outside").mkdir()
    return tmp_path / "outside"


@pytest.fixture
def worker(tmp_path: Path, outside: Path) -> Iterator[Worker]:
    worker = Worker(tmp_path / "workspaces", confinement=granting(outside))
    with closing(worker.pool):
        yield worker


@pytest.fixture(scope="module", params=["inotify", "scan"])
def either_worker(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Worker]:
    """One for each way of noticing changes. Tests share it, as Runs share a real one."""
    # Unconfined, so that commands can do their worst to the tests' own folders.
    watches = {"max_watches": 0} if request.param == "scan" else {}
    worker = Worker(tmp_path_factory.mktemp("workspaces"), confinement=None, **watches)
    with closing(worker.pool):
        yield worker


@pytest.fixture
def threads(worker: Worker) -> Iterator[ThreadPoolExecutor]:
    with ThreadPoolExecutor(4) as threads:
        yield threads
        worker.pool.close()
