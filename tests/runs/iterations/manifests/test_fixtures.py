import json

import pytest

from runs.errors import Refusal
from runs.iterations.manifests.files import Place
from runs.iterations.manifests.fixtures import Fixture, load
from runs.iterations.manifests.manifest_file import InvalidManifest
from runs.iterations.manifests.planning import find_manifest, read_plan
from runs.trees.tree import FILE, LINK, Entry
from tests.support.matrices import CountingSource, replays, transcript

LOG = transcript("read")
AT_THE_ROOT = Place("m.json")


def fixture_of(manifest, contents, place=AT_THE_ROOT):
    files = CountingSource({place.manifest: manifest, **contents}).files
    return read_plan(files, place).fixtures[0], files


def mock(**backend):
    return json.dumps(
        {"scenarios": [{"id": "single_green", "backend": {"kind": "mock", **backend}}]}
    )


@pytest.mark.parametrize(
    ("path", "goldens", "found"),
    [
        ("transcripts/a.jsonl", ["goldens/a.json"], "goldens/a.json"),
        (
            "transcripts/a.jsonl",
            ["goldens/a.json", "transcripts/a.golden.json"],
            "transcripts/a.golden.json",
        ),
        ("logs/a.jsonl", ["goldens/a.json"], None),
    ],
)
def test_a_golden_is_found_beside_its_transcript_or_among_the_goldens(path, goldens, found):
    fixture, _ = fixture_of(replays(path), {path: LOG} | dict.fromkeys(goldens, "{}"))
    assert fixture.golden == found


def test_a_folder_is_replayed_from_all_its_event_logs():
    first, *rest = LOG.splitlines(keepends=True)
    contents = {
        "a/event_log-2.jsonl": "".join(rest),
        "a/event_log-1.jsonl": first,
        "a/x.jsonl": "?",
    }
    fixture, files = fixture_of(replays("a/"), contents | {"a.golden.json": "{}"})
    loaded = load(Fixture(*json.loads(json.dumps(fixture))), files)
    assert [event["index"] for event in loaded.events] == [0, 1, 2]
    assert loaded.golden is not None


@pytest.mark.parametrize(
    ("manifest", "place"),
    [
        (replays("../data/a.jsonl"), Place("plans/m.json", "elsewhere")),
        (replays("a.jsonl", base_dir="."), Place("plans/m.json", "data")),
        (replays("data/a.jsonl", base_dir="/srv/app"), Place("m.json", root="/srv/app")),
        (replays("../app/data/a.jsonl"), Place("m.json", root="/srv/app")),
    ],
)
def test_paths_follow_the_manifest_or_its_base_dir(manifest, place):
    assert fixture_of(manifest, {"data/a.jsonl": LOG}, place)[0].transcripts == ["data/a.jsonl"]


@pytest.mark.parametrize("root", [None, "/srv/app"])
@pytest.mark.parametrize("path", ["../a.jsonl", "/a.jsonl", "/srv/app2/a.jsonl"])
def test_a_path_that_leaves_the_snapshot_is_refused(path, root):
    with pytest.raises(InvalidManifest, match="leads outside"):
        fixture_of(replays(path), {"a.jsonl": LOG}, Place("m.json", root=root))


def test_links_are_followed_and_a_loop_is_missing():
    contents = {"data/a.jsonl": LOG, "x/near": Entry(LINK, "../data"), "loop": Entry(LINK, "loop")}
    assert len(load(*fixture_of(replays("x/near/a.jsonl"), contents)).events) == 3
    with pytest.raises(InvalidManifest, match="no file or folder"):
        fixture_of(replays("loop"), contents)


def test_missing_files_are_reported_together_with_the_manifests_own_faults():
    manifest = replays("gren.jsonl", "notes", "huge.jsonl", budgt={})
    contents = {
        "green.jsonl": LOG,
        "notes/a.md": "",
        "huge.jsonl": Entry(FILE, "0" * 64, 2**28 + 1),
    }
    with pytest.raises(InvalidManifest) as refusal:
        fixture_of(manifest, contents)
    causes = 'mean "budget"', 'mean "green.jsonl"', "no event_log*.jsonl", "transcript_bytes"
    assert all(cause in line for cause, line in zip(causes, refusal.value.problems, strict=True))


@pytest.mark.parametrize("backend", [{}, {"scenario": "single_green", "path": "unused"}])
def test_a_built_in_is_named_by_the_backend_or_by_the_id(backend):
    assert load(*fixture_of(mock(**backend), {})).label == "single_green"


def test_an_unknown_built_in_is_refused_before_anything_runs():
    with pytest.raises(InvalidManifest, match='Did you mean "single_green"'):
        fixture_of(mock(scenario="single-green"), {})


def test_a_playground_folder_is_swept_with_its_golden():
    built = load(*fixture_of(mock(), {}))
    contents = {f"p/{name}": content.decode() for name, content in built.forge.files().items()}
    loaded = load(*fixture_of(mock(path="p"), contents | {"p/golden.json": "{}"}))
    assert loaded.events == built.events
    assert loaded.golden is not None


@pytest.mark.parametrize("path", ["old", "old/scenario.json"])
def test_an_older_mock_points_to_a_transcript(path):
    pointer = json.dumps({"scenario": "legacy", "transcript": "../a.jsonl", "golden": "g.json"})
    contents = {"old/scenario.json": pointer, "a.jsonl": LOG, "old/g.json": "{}"}
    fixture, _ = fixture_of(mock(path=path), contents)
    assert fixture == Fixture("mock", path, ["a.jsonl"], "old/g.json", label="legacy")


def test_a_malformed_golden_is_never_replaced_by_the_defaults():
    found = fixture_of(replays("a.jsonl"), {"a.jsonl": LOG, "a.golden.json": "{"})
    with pytest.raises(Refusal, match=r"a\.golden\.json"):
        load(*found)


def test_the_store_is_asked_as_often_for_many_scenarios_as_for_two():
    def calls(count):
        logs = {f"logs/{n}/event_log.jsonl": transcript(session=str(n)) for n in range(count)}
        source = CountingSource({"m.json": replays(*(f"logs/{n}" for n in range(count))), **logs})
        fixtures = read_plan(source.files, AT_THE_ROOT).fixtures
        source.files.read_ahead(path for fixture in fixtures for path in fixture.paths)
        assert all(load(fixture, source.files).events for fixture in fixtures)
        return source.calls

    assert calls(40) == calls(2)


def test_an_uploads_only_manifest_is_found():
    others = {"notes.json": '"scenarios"', ".harn-runs/iteration.json": replays("a"), "a.toml": ""}
    assert find_manifest(CountingSource({"x/m.json": replays("a"), **others}).files) == "x/m.json"
    with pytest.raises(Refusal, match=r'Name one: "a\.json", "b\.json"'):
        find_manifest(CountingSource({"a.json": replays("a"), "b.json": replays("b")}).files)
    with pytest.raises(Refusal, match="There is no manifest"):
        find_manifest(CountingSource({"a.toml": ""}).files)
