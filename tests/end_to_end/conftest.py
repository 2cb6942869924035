import pytest

from tests.support.holds import Holds
from tests.support.workbench import Workbench


@pytest.fixture
def holds():
    holding = Holds()
    yield holding
    holding.close()


@pytest.fixture
def bench(server, signer, tmp_path):
    return Workbench(server, tmp_path / "checkout", signer)
