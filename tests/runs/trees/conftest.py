import os
from pathlib import Path

import pytest

from runs.trees import statcache
from tests.runs.trees.support import Disk


@pytest.fixture(autouse=True)
def home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Disk:
    """Keeps the git settings of whoever runs the tests out of them."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_CONFIG_HOME"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return Disk(tmp_path / "home")


@pytest.fixture
def trusting_cache(monkeypatch: pytest.MonkeyPatch) -> None:
    """As if each scan came long after the last edit. Otherwise it would read everything again."""
    monkeypatch.setattr(statcache, "RACY_NS", -60 * 10**9)


@pytest.fixture
def disk(tmp_path: Path) -> Disk:
    return Disk(tmp_path / "project")


@pytest.fixture
def repository(disk: Disk) -> Disk:
    disk.git("init")
    return disk
