import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.iterations.models import Iteration
from tests.runs.iterations.views.reports import heat_map, imported
from tests.runs.views.pages import client_of, read, words
from tests.support.engine import tar_of
from tests.support.iterations import CLEAN, matrix, play_all
from tests.support.matrices import SKIPPED, replays, report_of

LIST = "/projects/handbook/iterations"


def upload(name, content):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def post(team, **data):
    return client_of(team.member).post(LIST, data, follow=True)


@pytest.mark.parametrize("packed", [True, False])
def test_a_manifest_runs_from_an_archive_or_from_loose_files(team, packed):
    files = {"TRIAL.TAR": tar_of(matrix(CLEAN))} if packed else matrix(CLEAN)
    response = post(team, upload=[upload(*each) for each in files.items()])
    assert "0 of 1 cells have been played" in words(response)
    play_all()
    assert Iteration.objects.get().status == "PASSED"


def test_the_form_names_the_manifest_and_the_folder_that_base_dir_follows(team):
    manifest = replays("log.jsonl", id="chosen", base_dir=".")
    files = {"top/plans/a.json": manifest, "top/plans/b.json": manifest, "top/log.jsonl": CLEAN}
    archive = upload("top.tar", tar_of(files))
    post(team, upload=[archive], manifest="top/plans/b.json", working_dir="top")
    assert Iteration.objects.get().title == "chosen"


@pytest.mark.parametrize(
    ("files", "causes"),
    [
        ([], ["This field is required."]),
        ([("trial.json", replays("one.jsonl", "two.jsonl"))], ["one.jsonl", "two.jsonl"]),
        ([("log.jsonl", CLEAN), ("log.jsonl", "")], ["Two files are named log.jsonl."]),
        ([("trial.zip", "Not an archive.")], ["archive"]),
    ],
)
def test_a_bad_upload_is_told_in_the_form_and_starts_nothing(team, files, causes):
    text = words(post(team, upload=[upload(*each) for each in files]))
    assert all(cause in text for cause in [*causes, "Run a manifest"])
    assert not Iteration.objects.exists()


def test_a_summary_is_imported_and_anything_else_is_refused(team):
    refused = post(team, summary=upload("empty.json", "{}"), **{"import": ""})
    assert "Import a report empty.json" in words(refused)
    summary = upload("summary.json", json.dumps(report_of(a=[10])))
    assert heat_map(post(team, summary=summary, **{"import": ""})) == {"s0": ["warned 10"]}


def test_the_trend_follows_the_best_variant_of_the_iterations_that_match(team):
    imported(team, "prompt 1", a=[50, 0], b=[75, 75])
    imported(team, "prompt 2", a=[0, SKIPPED])
    imported(team, "unrelated", a=[0])
    imported(team, "prompt 3", a=[0, 10])
    text = read(team.viewer, f"{LIST}?q=PROMPT")
    assert "prompt 1: 25 prompt 3: 5 " in text
    assert "prompt 1: 50% prompt 3: 100%" in text
    assert "unrelated" not in text
    assert "Run a manifest" not in text
