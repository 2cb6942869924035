"""Letting time pass, and looking at what a prune has left."""

import os
from contextlib import contextmanager
from datetime import timedelta
from itertools import count
from pathlib import Path
from unittest.mock import patch

from django.apps import apps
from django.conf import settings
from django.db import models, transaction
from django.db.models import F
from django.utils import timezone

from runs.actions.savings import tally_savings
from runs.models import Evidence, Receipt, Request, Run
from runs.retention import actions
from runs.retention.pruning import Pruning
from runs.snapshots.models import Blob, Folder, Snapshot
from runs.snapshots.store import Store
from runs.trees.tree import FOLDER, decode, digest_of


class Killed(BaseException):
    pass


@transaction.atomic
def pass_days(days):
    """By moving all that is stored into the past."""
    past = timedelta(days=days)
    for model in apps.get_models():
        fields = [
            each.name for each in model._meta.fields if isinstance(each, models.DateTimeField)
        ]
        if fields and model._meta.model_name not in ("worker", "session"):
            model._base_manager.update(**{name: F(name) - past for name in fields})
    for file in stored_files():
        os.utime(file, (then := file.stat().st_mtime - past.total_seconds(), then))


def stored_files():
    return {each for each in Path(settings.MEDIA_ROOT).rglob("*") if each.is_file()}


def prune(days=7):
    """Returns the summary, which a dry run must have foretold."""
    actions.set_period(days)
    foretold = actions.forecast_prune()
    summary = actions.prune()
    for name in ("dropped", "kept", "content_bytes"):
        assert foretold[name] == summary[name], name
    return summary


def prune_later(days=40):
    """Returns the ids of the Runs that are left."""
    tally_savings(timezone.now())
    pass_days(days)
    prune()
    return set(Run.objects.values_list("pk", flat=True))


@contextmanager
def before_step(number, happen):
    """Something happens after a prune has decided what to do, and just before it does it."""
    step, numbers, happened = Pruning.step, count(), []

    def interrupted(pruning):
        if next(numbers) == number:
            happened.append(True)
            happen()
        return step(pruning)

    with patch.object(Pruning, "step", interrupted):
        yield happened


def kill():
    raise Killed


def assert_whole():
    """Whatever is stored has all that it names, down to the bytes."""
    folders = set(Folder.objects.values_list("project", "digest"))
    blobs = set(Blob.objects.values_list("project", "digest"))
    for project, encoded in Folder.objects.values_list("project", "encoded"):
        for name, entry in decode(bytes(encoded)).items():
            assert (project, entry.ref) in (folders if entry.kind == FOLDER else blobs), name
    assert set(Snapshot.objects.values_list("project", "digest")) <= folders
    assert set(Evidence.objects.values_list("execution__project", "digest")) <= blobs
    for model in (Request, Receipt):
        for subject in model.with_inputs(model.objects.select_related("run")):
            trees = {files for *_, files in subject.inputs.values() if files}
            assert {(subject.run.project_id, each) for each in trees} <= folders, subject
    for blob in Blob.objects.filter(content=None):
        assert sum(map(len, Store(blob.project_id).pieces(blob.digest))) == blob.size


def has_file(project, content):
    data = content.encode() if isinstance(content, str) else content
    return Blob.objects.filter(project=project, digest=digest_of(data)).exists()
