"""The quick parts of the benchmarks `limits` and `crowd`."""

import hashlib
import random
import shutil

import httpx
import pytest

from runs.trees.limits import PIECE_BYTES
from tests.benchmarks.crowd import Crowd
from tests.support.oversized import OVERSIZED, archive, ask_api, ask_cli, write

SLOW_TO_MAKE = {"snapshot_files", "artifacts"}


def test_what_is_past_a_default_limit_is_refused_with_its_name(checkout):
    with checkout.server.api() as api:
        for limit in sorted(OVERSIZED.keys() - SLOW_TO_MAKE):
            write(checkout.folder, files := OVERSIZED[limit]())
            assert limit in ask_cli(checkout, limit)
            assert limit in ask_api(api, checkout.project, limit, archive(files))
            shutil.rmtree(checkout.folder)


def test_a_crowd_gets_no_server_error(server):
    done = Crowd(server).gather(clients=10, reviewers=10, seconds=2)
    assert done.faults == []
    assert set(done.runs.values()) <= {"GREEN", "YELLOW"}
    assert len(done.signed) == len(set(done.signed))


def test_a_large_file_is_streamed_and_damage_cuts_it_short(own_server, tmp_path):
    content = random.Random(1).randbytes(3 * PIECE_BYTES)
    with own_server.start("--no-worker").api() as api:
        api.post("projects", json={"name": "films"}).raise_for_status()
        (tmp_path / "film").write_bytes(content)
        body = shutil.make_archive(tmp_path / "films", "tar", tmp_path, "film")
        with open(body, "rb") as file:
            uploaded = api.post("projects/films/snapshots", content=file).json()
        address = f"projects/films/snapshots/{uploaded['snapshot']}/files/film"
        assert api.get(address).content == content
        assert api.get(address, headers={"Range": "bytes=5-"}).content == content[5:]

        last = hashlib.sha256(content[-PIECE_BYTES:]).hexdigest()
        next((own_server.state / "content").rglob(f"{last}*")).unlink()
        with pytest.raises(httpx.TransportError):
            api.get(address)
        assert api.get("projects").is_success
    assert "already been started" not in own_server.output.read_text()
