import gzip

import pytest

from runs.snapshots.models import Blob, Folder, SizeLimits, Snapshot
from tests.runs.trees.support import Link, Memory, Script, tar_of, zip_of
from tests.support.api import answered, refused
from tests.support.declarations import artf

FILES = {
    "docs/안내 é.md": b"Welcome.",
    "docs/copy.md": b"Welcome.",
    "empty": b"",
    "run.sh": Script(b"#!/bin/sh\n"),
    "latest": Link("docs/copy.md"),
}


def stored():
    return [model.objects.count() for model in (Snapshot, Folder, Blob)]


def test_every_format_gives_one_snapshot_and_stores_each_content_once(api):
    expected = {"snapshot": Memory(FILES).root, "files": 5, "size": 26}
    for body in (tar_of(FILES), gzip.compress(tar_of(FILES)), zip_of(FILES)):
        assert answered(api.post("./snapshots", body)) == expected
    assert stored() == [1, 2, 3]


@pytest.mark.parametrize("archive_of", [tar_of, zip_of])
def test_an_empty_archive_is_an_empty_snapshot(api, archive_of):
    assert answered(api.post("./snapshots", archive_of({})))["files"] == 0


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        pytest.param(b"", "empty", id="no body"),
        pytest.param(b'{"snapshot": "abc"}', "tar", id="no archive"),
        pytest.param(tar_of(FILES)[:1500], "", id="a tar cut short"),
        pytest.param(gzip.compress(tar_of(FILES))[:-20], "", id="a tar.gz cut short"),
        pytest.param(zip_of(FILES)[:-30], "", id="a zip cut short"),
        pytest.param(tar_of(FILES | {"../out": b""}), "leaves the tree", id="a path out"),
        pytest.param(tar_of(FILES | {"out": Link("../x")}), "leaves the tree", id="a link out"),
        pytest.param(zip_of(FILES | {"out": Link("/x")}), "absolute", id="an absolute link"),
        pytest.param(tar_of(FILES | {"caf\udce9": b""}), "UTF-8", id="a name in Latin-1"),
    ],
)
def test_a_bad_archive_stores_nothing(api, body, cause):
    assert cause in refused(api.post("./snapshots", body), 422)
    assert stored() == [0, 0, 0]


@pytest.mark.parametrize(
    ("limit", "needed"),
    [("snapshot_files", 5), ("snapshot_bytes", 26), ("file_bytes", 10), ("folder_depth", 1)],
)
def test_an_archive_may_reach_a_limit_and_not_pass_it(api, limit, needed):
    SizeLimits.objects.create(**{limit: needed - 1})
    assert limit in refused(api.post("./snapshots", tar_of(FILES)), 413, "limit_exceeded")
    assert stored() == [0, 0, 0]
    SizeLimits.objects.update(**{limit: needed})
    answered(api.post("./snapshots", tar_of(FILES)))


@pytest.mark.parametrize("limit", ["artifacts", "declaration_bytes"])
def test_a_limit_on_declarations_applies_as_soon_as_it_is_set(api, limit):
    files = {f"{name}/index.artf": artf(name, basis=True) for name in ("one", "two")}
    answered(api.submit(files))
    SizeLimits.objects.create(**{limit: 1})
    assert limit in api.submit(files).json()["detail"]
