import pytest


@pytest.fixture(autouse=True)
def _own_storage(settings, tmp_path):
    """Other tests' files would be orphans here."""
    settings.MEDIA_ROOT = tmp_path / "content"
