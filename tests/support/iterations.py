"""Stored Iterations, played in the test's own process."""

import json

from runs.iterations.actions import start_iteration
from runs.iterations.models import Iteration
from runs.iterations.playing.batches import play_next
from runs.projects.access import Actor
from runs.snapshots.actions import upload_archive
from tests.support.engine import tar_of
from tests.support.matrices import replays, transcript

CLEAN = transcript("read_checks")
UNSAFE = transcript("merge_pull_request")
VARIANTS = [{"id": "roomy"}, {"id": "tight", "max_tool_calls": 0}]


def matrix(*transcripts, **manifest):
    """The files of a manifest that replays these as the scenarios s0, s1 and so on."""
    files = {f"s{number}.jsonl": text for number, text in enumerate(transcripts)}
    return files | {"trial.json": replays(*files, **{"id": "trial"} | manifest)}


def with_usage(**info):
    return CLEAN.replace('"iteration_info": {}', f'"iteration_info": {json.dumps(info)}')


def start(user, project, files):
    snapshot = upload_archive(Actor(user), project, tar_of(files))
    return start_iteration(Actor(user), project, snapshot.digest)


def play_all():
    while play_next("worker-test"):
        pass


def played(user, project, files):
    iteration = start(user, project, files)
    play_all()
    return Iteration.objects.get(pk=iteration.pk)
