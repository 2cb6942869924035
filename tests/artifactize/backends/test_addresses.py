import sys

import pytest

from artifactize import state
from artifactize.backends.addresses import connection_parameters, postgres_database, s3_storage
from runs.errors import Refusal


def test_a_database_url_keeps_its_options_and_its_standbys():
    url = "postgresql://me:p%40ss%2F@a:5432,b:5433/portal?sslmode=require&connect_timeout=3"
    database = postgres_database(connection_parameters(url))
    named = [database[name] for name in ("USER", "PASSWORD", "HOST", "PORT", "NAME")]
    assert named == ["me", "p@ss/", "a,b", "5432,5433", "portal"]
    assert database["OPTIONS"].items() >= {"sslmode": "require", "connect_timeout": "3"}.items()


@pytest.mark.parametrize(
    "url",
    [
        "mysql://me:hunter2@db/portal",
        "postgres://me:hunter2@db",
        "postgres://me:hunter2%@db/portal",
        "postgres://me:a@hunter2@db/portal",
        "postgres://me:a/hunter2@db/portal",
        "postgres://me:hunter2@db/portal?pool=true",
    ],
)
def test_a_bad_database_url_is_refused_without_its_password(url):
    with pytest.raises(Refusal, match="DATABASE_URL looks like") as caught:
        connection_parameters(url)
    assert "hunter2" not in caught.value.detail
    assert caught.value.__context__ is None


def test_a_storage_url_names_a_key_a_prefix_and_a_service():
    assert s3_storage("s3://ID:a%2Fb+c@files/team/a/?region=r&endpoint=https://s3:9")[
        "OPTIONS"
    ] == {
        "access_key": "ID",
        "secret_key": "a/b+c",
        "bucket_name": "files",
        "location": "team/a",
        "region_name": "r",
        "endpoint_url": "https://s3:9",
    }
    assert s3_storage("s3://files")["OPTIONS"] == {"bucket_name": "files", "location": ""}


@pytest.mark.parametrize(
    "url",
    [
        "https://ID:hunter2@files",
        "s3://ID:hunter2@",
        "s3://ID:a/hunter2@files",
        "s3://ID:a#hunter2@files",
        "s3://hunter2@files",
        "s3://ID:hunter2@localhost:9000/files",
        "s3://ID:hunter2@files?endpoint=localhost:9000",
        "s3://ID:hunter2@files?regoin=r",
    ],
)
def test_a_bad_storage_url_is_refused_without_its_secret(url):
    with pytest.raises(Refusal, match="ARTIFACTIZE_STORAGE_URL looks like") as caught:
        s3_storage(url)
    assert "hunter2" not in caught.value.detail


def test_a_bucket_without_the_extra_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "storages", None)
    with pytest.raises(Refusal, match=r"artifactize\[s3\]"):
        s3_storage("s3://files")


def test_a_secret_key_from_the_environment_is_long_and_stays_off_the_disk(monkeypatch, tmp_path):
    monkeypatch.setenv(state.KEY_VARIABLE, "k" * 32 + "\r\n")
    assert state.secret_key(tmp_path) == "k" * 32
    monkeypatch.setenv(state.KEY_VARIABLE, "")
    with pytest.raises(Refusal, match="32 characters"):
        state.secret_key(tmp_path)
    assert not list(tmp_path.iterdir())
