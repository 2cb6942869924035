import pytest

from tests.support.workbench import Workbench


@pytest.fixture
def bench(server, signer, tmp_path):
    return Workbench(server, tmp_path / "checkout", signer)
