"""Nothing crosses Projects, even for someone who belongs to both."""

import pytest

from runs.projects.actions import ensure_member
from runs.projects.models import Project
from runs.trees.limits import PIECE_BYTES
from runs.trees.packs import pack
from runs.trees.tree import FILE, FOLDER, Entry, digest_of, encode
from tests.support.api import Api, answered, refused
from tests.support.declarations import artf, command, signoff

FILES = {"index.artf": artf("guide", {"links": command("true"), "tone": signoff()}), "a.md": "Hi."}


@pytest.fixture
def here(team):
    return Api(team.member, team.project, can_sign=True)


@pytest.fixture
def there(team):
    shop = Project.objects.create(name="shop", trusted=True, signoff_idle_grace_seconds=0)
    ensure_member(shop, team.member)
    return Api(team.member, shop, can_sign=True)


def test_a_snapshot_is_unknown_in_another_project(here, there):
    digest = here.upload(FILES)
    for route in ("./runs", "./status"):
        refused(there.post(route, {"snapshot": digest}), 404, "unknown_snapshot")
    refused(there.get(f"./snapshots/{digest}/files/a.md"), 404)


def test_blobs_and_folders_are_missing_in_another_project(here, there):
    folder, blob = here.upload(FILES), digest_of(b"Hi.")
    # A refusal of the wrong size would give away that the blob exists.
    offered = encode({"copy.md": Entry(FILE, blob, 99), "copy": Entry(FOLDER, folder)})
    missing = answered(there.post("./trees", pack([offered])))
    assert missing == {"missing_trees": [folder], "missing_blobs": [blob]}


def test_pieces_cannot_be_joined_in_another_project(here, there):
    pieces = [bytes(PIECE_BYTES), b"end"]
    here.post("./blobs", pack(pieces))
    joining = {"pieces": [digest_of(piece) for piece in pieces]}
    answered(here.post("./blobs/join", joining))
    assert "has not been uploaded" in refused(there.post("./blobs/join", joining), 422)


def test_the_same_files_are_judged_again_in_another_project(engine, here, there):
    first = here.verify(engine, FILES, lane="main", request_key="job-7")
    for name in ("runs", "receipts", "lanes", "signoffs"):
        assert answered(there.get(f"./{name}")) == {"items": [], "count": 0}
    status = answered(there.post("./status", {"snapshot": there.upload(FILES)}))
    assert [each["state"] for each in status["evals"]] == ["UNREVIEWED", "UNREVIEWED"]

    second = there.verify(engine, FILES, lane="main", request_key="job-7")
    assert (second["project"], second["executions_started"]) == ("shop", 1)
    answered(here.sign(first["requests"][1], "GREEN"))
    engine.settle()
    assert (here.gate(first)["status"], there.gate(second)["status"]) == ("GREEN", "YELLOW")

    assert not answered(there.sign(second["requests"][1], "RED"))["result"]["flip"]
    assert here.gate(first)["status"] == "GREEN"
