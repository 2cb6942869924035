import json

import pytest

from artifactize.cli.iterations.destination import LEDGER, Destination
from runs.errors import Refusal
from runs.trees.tree import digest_of


def listing(folder):
    return sorted(str(each.relative_to(folder)) for each in folder.rglob("[!.]*"))


def test_only_the_files_of_an_earlier_run_are_removed(tmp_path):
    Destination(tmp_path).replace([("runs/a/x", b"1"), ("runs/b/x", b"1"), ("runs/c/x", b"1")])
    (tmp_path / "runs/b/notes").write_text("Mine.")
    (tmp_path / "runs/c/x").write_text("Edited.")
    Destination(tmp_path).replace([("summary.json", b"2")])
    assert listing(tmp_path) == [
        "runs",
        "runs/b",
        "runs/b/notes",
        "runs/c",
        "runs/c/x",
        "summary.json",
    ]


def test_a_file_from_elsewhere_is_never_overwritten(tmp_path):
    (tmp_path / "summary.md").write_text("Mine.")
    with pytest.raises(Refusal, match="in the way"):
        Destination(tmp_path).check(["summary.md"])
    with pytest.raises(Refusal, match="in the way"):
        Destination(tmp_path).replace([("summary.md", b"Theirs.")])
    assert (tmp_path / "summary.md").read_text() == "Mine."


def test_an_input_that_an_earlier_run_wrote_is_kept(tmp_path):
    copy = tmp_path / "fixtures/a.jsonl"
    Destination(tmp_path).replace([("fixtures/a.jsonl", b"1")])
    reread = (("fixtures/a.jsonl", copy.read_bytes()) for _ in range(1))
    Destination(tmp_path, {str(copy)}).replace(reread)
    assert copy.read_bytes() == b"1"


def test_the_list_of_written_files_reaches_nothing_outside_its_folder(tmp_path):
    out, other = tmp_path / "out", tmp_path / "other"
    out.mkdir()
    other.write_bytes(b"1")
    (out / "up").symlink_to(tmp_path)
    lines = [json.dumps([path, digest_of(b"1")]) for path in ("../other", "up/other", str(other))]
    (out / LEDGER).write_text("\n".join([*lines, '["cut sho']))
    Destination(out).replace([])
    assert other.exists()
