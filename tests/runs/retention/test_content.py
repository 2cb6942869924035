"""Content goes only when nothing needs it, whatever happens beside the prune."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pytest
from django.db import connection, transaction

from runs.actions.runs import draft_run, opening_of, save_run
from runs.errors import Conflict
from runs.models import Cover, Run
from runs.options import RunOptions
from runs.projects.access import Actor
from runs.retention import actions
from runs.snapshots.actions import ensure_snapshot, upload_archive
from runs.snapshots.blobs import join_blobs, save_file, store_blobs
from runs.snapshots.folders import offer_folders
from runs.snapshots.keeping import content_kept
from runs.snapshots.models import Blob, Folder, Snapshot
from runs.snapshots.store import Store
from runs.trees.limits import MIB, PIECE_BYTES, Limits
from runs.trees.tree import FILE, Entry, build, digest_of, encode
from tests.runs.retention.support import (
    Killed,
    assert_whole,
    before_step,
    has_file,
    kill,
    pass_days,
    prune,
    prune_later,
    stored_files,
)
from tests.support.declarations import artf, command
from tests.support.engine import tar_of
from tests.support.s3 import FakeS3

pytestmark = pytest.mark.django_db(transaction=True)
LARGE = b"large" * MIB
DEEP = {"a/b/c/d": "deep", "a/b/e": "less", "a/f": "least", "g": "top"}


def upload(team, files):
    return upload_archive(Actor(team.member), team.project, tar_of(files))


def offer(team, files):
    """As the CLI does first. Returns the root, and the blobs that the server asks for."""
    entries = {path: Entry(FILE, digest_of(t.encode()), len(t)) for path, t in files.items()}
    root, trees = build(entries)
    return root, offer_folders(Store(team.project.pk), map(encode, trees.values()), Limits()).blobs


@pytest.fixture
def single_steps(monkeypatch):
    monkeypatch.setattr("runs.retention.content.ROWS_A_STEP", 1)
    actions.set_period(7)


def test_files_go_with_their_rows_and_so_do_orphans_but_nothing_else(team, settings):
    store, whole = Store(team.project.pk), bytes(PIECE_BYTES) + b"end"
    upload(team, {"large": LARGE, "whole": whole})
    orphan = f"{team.project.pk}/ab/{'ab' * 32}-0123abcd"
    foreign = [f"{team.project.pk}/ab/notes.txt", "installations/mark"]
    for name in (orphan, *foreign):
        save_file(name, b"...")
    pass_days(40)
    store_blobs(store, [b"more"])  # An upload under way, which was told that a piece is there.
    joined = join_blobs(store, [digest_of(bytes(PIECE_BYTES)), digest_of(b"more")], Limits())
    save_file(young := orphan.replace("0123", "4567"), b"...")

    summary = prune()
    assert (summary["dropped"]["blobs"], summary["dropped"]["orphans"]) == (3, 1)
    assert summary["content_bytes"] > len(LARGE)
    assert store.blobs([joined])[joined].endswith(b"more")
    pass_days(0.5)
    assert not any(prune()["dropped"].values())
    assert Path(settings.MEDIA_ROOT, young).exists()
    prune_later(1)
    assert not Blob.objects.exists()
    assert stored_files() == {Path(settings.MEDIA_ROOT, each) for each in foreign}


def test_a_backup_keeps_the_files_in_a_bucket_until_it_ends(team):
    def back_up():
        with closing(connection), content_kept():
            return other.submit(pruning).result()

    def pruning():
        with closing(connection):
            return prune(), list(s3.objects)

    with FakeS3() as s3, s3.as_default_storage(), ThreadPoolExecutor(2) as other:
        upload(team, {"large": LARGE})
        pass_days(40)
        summary, objects = other.submit(back_up).result()
        assert (summary["waits_for_backup"], len(objects)) == (True, 1)
        assert not Blob.objects.exists()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("runs.retention.storage.RESERVED", -actions.BETWEEN_PRUNES)
            assert prune()["dropped"]["orphans"] == 1
        assert not s3.objects


@pytest.mark.slow
def test_what_a_client_was_told_is_there_stays_at_any_moment_of_a_prune(team, single_steps):
    edited, asked = DEEP | {"g": "edited"}, []
    for number in count():
        upload(team, DEEP)
        pass_days(40)
        with before_step(number, lambda: asked.append(offer(team, edited)[1])) as happened:
            actions.prune()
        if not happened:
            break
        sent = [each.encode() for each in edited.values() if digest_of(each.encode()) in asked[-1]]
        store_blobs(Store(team.project.pk), sent)
        root, missing = offer(team, edited)
        assert not missing
        ensure_snapshot(Actor(team.member), team.project, root)
        assert_whole()
        prune_later()
    assert {len(each) for each in asked} == {1, 2, 3}


@pytest.mark.slow
def test_a_prune_that_is_killed_or_overtaken_leaves_all_whole(team, single_steps):
    for number, happen in enumerate([kill, actions.prune] * 4):
        upload(team, DEEP)
        pass_days(40)
        with before_step(number, happen) as happened, suppress(Killed):
            actions.prune()
        assert happened
        assert_whole()
        prune()
        assert not Folder.objects.exists()
        assert not Blob.objects.exists()


def test_a_run_that_is_being_opened_keeps_its_snapshot_and_covers(team, engine):
    files = {"code/index.artf": artf("code", {"test": command("true")}), "code/a": "1"}
    old = engine.verify(team.member, team.project, files, reuse_only=["runtime"])
    pass_days(40)
    snapshot = ensure_snapshot(actor := Actor(team.member), team.project, old.snapshot.digest)
    run, planned = draft_run(actor, team.project, snapshot, RunOptions())
    opening = opening_of(run, planned)
    assert prune()["dropped"]["runs"] == 1
    assert Cover.objects.exists()
    with transaction.atomic():
        save_run(run, opening)
    engine.settle()
    assert Run.objects.get().status == "GREEN"
    assert_whole()


def test_a_workspace_and_a_plan_outlive_their_pruned_snapshot(team, engine):
    def verify(text):
        check = command("sh", "-c", "grep -q good a || kill -9 $$")
        files = {"code/index.artf": artf("code", {"test": check}), "code/a": text}
        return engine.verify(team.member, team.project, files).status

    assert verify("bad") == "ERROR"
    assert not prune_later()
    assert not Folder.objects.exists()
    assert (verify("good"), verify("bad")) == ("GREEN", "ERROR")
    assert_whole()


def test_a_damaged_folder_stops_the_pruning_of_content(team):
    upload(team, {"old": "old"})
    pass_days(40)
    root = upload(team, DEEP).digest
    Folder.objects.filter(digest=root).update(encoded=b"")
    pass_days(2)
    actions.set_period(7)
    with pytest.raises(Conflict, match="No content of handbook was pruned"):
        actions.prune()
    assert has_file(team.project, "deep")


@pytest.mark.slow
def test_uploads_beside_two_prunes_on_connections_of_their_own(team, single_steps):
    versions = [DEEP | {f"a/b/{number}": f"text {number}"} for number in range(12)]
    for files in versions:
        upload(team, files)
    pass_days(40)

    def alone(work, *arguments):
        with closing(connection):
            return work(*arguments)

    again = random.Random(1).sample(versions, 6)
    with ThreadPoolExecutor(4) as threads:
        prunes = [threads.submit(alone, actions.prune) for _ in range(2)]
        roots = {each.digest for each in threads.map(lambda it: alone(upload, team, it), again)}
    assert sum(each.result()["dropped"]["snapshots"] for each in prunes) >= 6
    assert set(Snapshot.objects.values_list("digest", flat=True)) == roots
    assert_whole()
