import shutil

import pytest
from django.db.migrations.recorder import MigrationRecorder

from artifactize.hosts.agreement import Disagreement, adopt, inherit_storage, join
from artifactize.hosts.models import Installation
from artifactize.server.setup import migrate
from runs.auditlog.models import Entry, Event
from runs.errors import Unavailable
from runs.projects.models import Secret
from runs.projects.secrets import encrypt
from runs.relay import relay
from runs.snapshots.blobs import INLINE_BYTES, store_blobs
from runs.snapshots.store import Store

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "content"


def test_another_key_is_refused_until_it_is_adopted(settings):
    join()
    settings.SECRET_KEY = "another"
    with pytest.raises(Disagreement, match="Set ARTIFACTIZE_SECRET_KEY"):
        join()
    adopt()
    join()
    assert Entry.objects.filter(event=Event.ADOPTED).count() == 1


def test_another_storage_is_refused_until_the_content_is_copied(settings, tmp_path):
    join("https://review.example.com")
    settings.MEDIA_ROOT = tmp_path / "elsewhere"
    with pytest.raises(Disagreement, match="ARTIFACTIZE_STORAGE_URL"):
        join()
    shutil.copytree(tmp_path / "content", settings.MEDIA_ROOT)
    assert join().public_url == "https://review.example.com"


def test_once_another_storage_is_adopted_the_old_one_is_refused(settings, tmp_path):
    join()
    settings.MEDIA_ROOT = tmp_path / "elsewhere"
    adopt()
    join()
    settings.MEDIA_ROOT = tmp_path / "content"
    with pytest.raises(Disagreement, match="storage"):
        join()


@pytest.mark.parametrize("take_over", [adopt, inherit_storage])
def test_a_database_that_was_left_behind_cannot_prune_its_successors_files(take_over):
    left_behind = join()
    Installation.objects.all().delete()
    take_over()
    join().delete()
    left_behind.save()
    with pytest.raises(Disagreement, match="set DATABASE_URL"):
        join()


def test_the_first_to_join_has_to_fit_what_is_stored_already(team, settings, tmp_path):
    Secret.objects.create(project=team.project, encrypted=encrypt("value"), set_by=team.owner)
    store_blobs(Store(team.project.pk), [bytes(INLINE_BYTES + 1)])
    for name, other in {"SECRET_KEY": "another", "MEDIA_ROOT": tmp_path / "elsewhere"}.items():
        right = getattr(settings, name)
        setattr(settings, name, other)
        with pytest.raises(Disagreement, match="is not the installation's"):
            join()
        setattr(settings, name, right)
    assert not Installation.objects.exists()
    join()


def test_a_bucket_that_refuses_or_that_another_installation_uses_is_named(bucket):
    join()
    bucket.refusal = 404, "NoSuchBucket"
    with pytest.raises(Disagreement, match=r"s3://content, cannot be used: .* NoSuchBucket"):
        join()
    bucket.refusal = None
    Installation.objects.all().delete()
    with pytest.raises(Disagreement, match="Another installation"):
        join()


def test_probes_take_any_host_over_http_and_tell_alive_from_ready(client, settings, monkeypatch):
    def probes():
        answers = [client.get(path, HTTP_HOST="10.0.0.7:8417") for path in ("/healthz", "/readyz")]
        return [(each.status_code, each.text.strip()) for each in answers]

    settings.SECURE_SSL_REDIRECT = True
    join()
    assert probes() == [(200, "ok"), (200, "ok")]
    assert client.get("/login", HTTP_HOST="10.0.0.7:8417").status_code == 400
    settings.SECRET_KEY = "another"
    assert probes()[1] == (503, "its secret key is not the installation's")
    MigrationRecorder.Migration.objects.create(app="runs", name="9999_future")
    assert probes()[1] == (503, "the database is that of another version")
    with pytest.raises(Unavailable, match="A newer version"):
        migrate()
    monkeypatch.setattr(relay, "closing", True)
    assert probes() == [(200, "ok"), (503, "it is stopping")]
