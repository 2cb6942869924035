import pytest

from tests.support.api import Api


@pytest.fixture(autouse=True)
def storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "content"
    return settings.MEDIA_ROOT


@pytest.fixture
def api(team):
    return Api(team.member, team.project)
