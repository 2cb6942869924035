"""In the test's own process, on the database that the tests use. Moves are in tests/upgrades."""

import errno
import os
import threading
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from random import Random
from unittest.mock import patch

import msgspec
import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.test import override_settings
from django.utils import timezone

from artifactize import state
from artifactize.backups import archive, rows
from artifactize.backups.restoring import restore
from artifactize.backups.saving import back_up
from artifactize.backups.schema import OF_THE_HOSTS, Schema
from reviews.mail.models import Letter
from runs.auditlog.entries import Event
from runs.auditlog.models import Entry
from runs.errors import Refusal
from runs.models import Call, Notice, Worker
from runs.projects.access import Actor
from runs.projects.models import Project, User
from runs.projects.secrets import set_secret
from runs.retention.models import Retention
from runs.retention.tasks import prune_if_due
from runs.snapshots.blobs import store_blobs
from runs.snapshots.keeping import may_remove_content
from runs.snapshots.models import Blob
from runs.snapshots.store import Store
from runs.trees.tree import digest_of
from runs.webhooks.models import Delivery
from tests.support.s3 import FakeS3

pytestmark = pytest.mark.django_db(transaction=True)
LARGE = [bytes([number]) * 1_100_000 for number in range(3)]
AWKWARD = {"z": "\0 \ud800 \\N \t\r\n", "a": [1.10, 2**70], "é": None}


@pytest.fixture(autouse=True)
def _own_folders(settings, tmp_path, request, monkeypatch):
    settings.MEDIA_ROOT, settings.STATE_DIR = tmp_path / "content", tmp_path
    # Reading the migrations takes longer than all the rest, and they do not change meanwhile.
    schema = request.getfixturevalue("schema")
    monkeypatch.setattr(Schema, "apps", schema.apps)


@pytest.fixture(scope="module")
def schema(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock():
        return Schema.applied()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "nightly.backup"


def everything():
    """By today's models and through the ORM, which a backup uses neither of."""
    return {
        model._meta.label: [
            repr([bytes(each) if isinstance(each, memoryview) else each for each in row])
            for row in model._base_manager.order_by("pk").values_list()
        ]
        for model in apps.get_models(include_auto_created=True)
        if model._meta.db_table not in OF_THE_HOSTS
    }


def empty():
    call_command("flush", interactive=False, verbosity=0)


def restored(file):
    with archive.opened(file) as backup:
        return restore(backup, file)


def refusal(action, *arguments):
    with pytest.raises(Refusal) as raised:
        action(*arguments)
    return raised.value


def in_another_connection(action):
    def act():
        try:
            action()
        finally:
            connection.close()

    (thread := threading.Thread(target=act)).start()
    thread.join(20)
    assert not thread.is_alive(), "The backup held it up."


def test_a_restored_installation_equals_the_original_row_for_row(things, team, file, settings):
    store_blobs(store := Store(team.project.pk), LARGE[:1])
    Notice.objects.create(news="SIGNED", details=AWKWARD)
    User.objects.update(last_login=datetime(1969, 7, 20, 20, 17, 40, 999_999, UTC))
    Call.objects.update(cost_usd=Decimal("1234.0000000001"))
    gone = Project.objects.create(name="gone").pk
    Project.objects.filter(pk=gone).delete()
    Worker.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))
    before = everything()

    saved = back_up(file)
    assert saved.manifest.is_whole
    assert file.stat().st_mode & 0o777 == 0o600
    empty()
    with FakeS3() as bucket, bucket.as_default_storage():
        assert restored(file).withheld == 0
        assert list(store.pieces(digest_of(LARGE[0]))) == LARGE[:1]
        assert Entry.objects.latest("pk").event == Event.RESTORED
        Entry.objects.filter(event=Event.RESTORED)._raw_delete("default")
        assert everything() == before
        assert not Worker.objects.exists()
        assert Project.objects.create(name="next").pk > gone

        Worker.objects.create(id="worker-up", host="here", pid=1, slots=1)
        Retention.objects.update_or_create({"days": 30, "due_at": timezone.now()})
        back_up(file)
    empty()
    settings.MEDIA_ROOT = file.with_name("other")
    outcome = restored(file)
    assert (outcome.withheld, outcome.retention_days) == (2, 30)
    assert prune_if_due(timezone.now() + timedelta(hours=23)) is None
    assert (Letter.objects.get().due_at, Delivery.objects.get().state) == (None, "failed")
    assert list(store.pieces(digest_of(LARGE[0]))) == LARGE[:1]


def test_it_is_of_one_moment_while_others_write_and_prune(team, file):
    store_blobs(store := Store(team.project.pk), LARGE[:1])
    removals = []

    def meanwhile():
        Project.objects.create(name=f"later{len(removals)}")
        Blob.objects.all().delete()
        with may_remove_content() as allowed:
            removals.append(allowed)

    add_table = archive.Writer.add_table

    def interrupted(*arguments):
        if not removals:
            in_another_connection(meanwhile)
        return add_table(*arguments)

    with patch.object(archive.Writer, "add_table", interrupted):
        manifest = back_up(file).manifest
    in_another_connection(meanwhile)
    assert removals == [False, True]
    assert (manifest.tables["projects_project"].rows, manifest.losses) == (1, [])
    empty()
    restored(file)
    assert list(store.pieces(digest_of(LARGE[0]))) == LARGE[:1]


def test_what_is_lost_is_named_and_the_last_whole_backup_is_kept(team, file, settings):
    store_blobs(Store(team.project.pk), [*LARGE, b"small"])
    back_up(file)
    whole = file.read_bytes()
    missing, damaged, sound = (Blob.objects.get(digest=digest_of(each)) for each in LARGE)
    default_storage.delete(missing.location)
    (settings.MEDIA_ROOT / damaged.location).write_bytes(b"rot")
    Blob.objects.filter(location="").update(content=b"rot")
    with override_settings(SECRET_KEY="another host's"):
        set_secret(Actor(team.maintainer), team.project, "DEPLOY_KEY", "hunter-two")

    path, manifest = back_up(file)
    assert {(each.project, each.digest, each.cause) for each in manifest.losses} == {
        ("handbook", missing.digest, "missing"),
        ("handbook", damaged.digest, "damaged"),
        ("handbook", digest_of(b"small"), "damaged"),
    }
    assert (manifest.files, manifest.unreadable_secrets) == ([sound.location], 1)
    assert (path.name, file.read_bytes()) == ("nightly.backup.incomplete", whole)


def test_a_backup_that_cannot_be_written_leaves_everything_as_it_was(team, file):
    file.write_text("A thesis.")
    assert "is not a backup" in refusal(back_up, file).detail
    assert "No such file" in refusal(back_up, file.with_name("nowhere") / "a").detail
    file.write_text("")
    back_up(file)
    earlier = file.read_bytes()
    with patch("os.fsync", side_effect=OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))):
        assert "No space left" in refusal(back_up, file).detail
    empty()
    assert refusal(back_up, file).code == "no_installation"
    assert (file.read_bytes(), list(file.parent.glob("*.partial"))) == (earlier, [])


def test_a_backup_replaces_a_damaged_one_but_not_another_installations(team, file, settings):
    back_up(file)
    theirs = file.read_bytes()
    settings.SECRET_KEY = "the key of a folder that was named by mistake"
    assert refusal(back_up, file).code == "another_installation"
    assert file.read_bytes() == theirs

    file.write_bytes(theirs[:-100])
    assert back_up(file).path == file
    with archive.opened(file) as backup:
        assert backup.secret_key() == settings.SECRET_KEY


def test_any_altered_byte_and_any_other_file_is_refused(team, file):
    back_up(file)
    whole, chance = file.read_bytes(), Random(0)
    places = [0, len(whole) - 1, *chance.sample(range(50, len(whole)), 50)]
    altered = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in places]
    for content in (*altered, *(whole[:at] for at in places[1:]), whole + b"\n"):
        file.write_bytes(content)
        assert refusal(restored, file).code == "damaged_backup"
    for content in (b"", b"SQLite format 3\0" * 9, b"PK\3\4" * 40):
        file.write_bytes(content)
        assert refusal(restored, file).code == "not_a_backup"
    assert "is not a file" in refusal(restored, file.parent).detail


def test_a_backup_from_a_newer_version_is_refused(team, file):
    with patch.object(archive, "FORMAT", archive.FORMAT + 1):
        manifest = back_up(file).manifest
    assert refusal(restored, file).code == "newer_version"
    with file.open("w+b") as newer:
        later = [*manifest.migrations, ("runs", "9999_later")]
        archive.Writer(newer).seal(msgspec.structs.replace(manifest, migrations=later))
    assert refusal(restored, file).code == "newer_version"


def test_a_refused_or_failed_restore_loses_nothing_and_can_be_tried_again(team, file, settings):
    store_blobs(Store(team.project.pk), LARGE[:1])
    back_up(file)
    before = everything()
    assert refusal(restored, file).code == "not_empty"
    assert everything() == before
    empty()
    Worker.objects.create(id="worker-up", host="here", pid=1, slots=1)
    assert refusal(restored, file).code == "running"
    Worker.objects.update(heartbeat_at=timezone.now() - timedelta(hours=1))

    settings.MEDIA_ROOT, batches = file.with_name("other"), archive.Reader.batches

    def failing(backup, name):
        if name == list(backup.manifest.tables)[-1]:
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        return batches(backup, name)

    with patch.object(archive.Reader, "batches", failing):
        assert "Nothing was restored: Input/output error" in refusal(restored, file).detail
    assert not any(everything().values())
    assert not any(each.is_file() for each in settings.MEDIA_ROOT.rglob("*"))
    restored(file)
    assert everything()["projects.User"] == before["projects.User"]


def test_the_secret_key_comes_along_unless_it_is_left_out(team, file, settings, monkeypatch):
    original, keyless = settings.SECRET_KEY, file.with_name("keyless")
    back_up(file)
    with archive.opened(back_up(keyless, with_key=False).path) as backup:
        assert backup.secret_key() is None
    empty()
    settings.SECRET_KEY = "that of a new state folder"
    assert refusal(restored, keyless).code == "wrong_key"
    with monkeypatch.context() as environment:
        environment.setenv(state.KEY_VARIABLE, settings.SECRET_KEY)
        assert refusal(restored, file).code == "wrong_key"
    state.write_server(str(settings.STATE_DIR), url="", public_url="", token="")
    assert "another installation's secret key" in refusal(restored, file).detail
    (settings.STATE_DIR / "server.json").unlink()
    restored(file)
    assert state.secret_key(str(settings.STATE_DIR)) == original


def test_a_nul_in_text_is_replaced_for_postgresql_and_counted():
    columns = [rows.columns_of(User)[name] for name in ("id", "first_name")]
    replaced = Counter()
    batches = rows.without_nuls(columns, [[[1, "a\0b"], [2, "ab"], [3, None]]], replaced)
    assert list(batches) == [[[1, "a\ufffdb"], [2, "ab"], [3, None]]]
    assert replaced == {"projects_user.first_name": 1}
