import json
import re
import shutil
from pathlib import Path

import pytest

from artifactize.cli.iterations.bundle import Bundle
from runs.iterations.audit.events import read_transcript
from tests.support.matrices import SKIPPED, replays, report_of, transcript

DATA = Path(__file__).parents[4] / "shared/data/harn"
EXAMPLES = "examples/personas/merge_captain/iterations"
GREEN = {"transcripts/green.jsonl": transcript("gh_pull_request_get", "gh_pr_checks_list")}
PROMPTS = [{"id": "prompt-v1", "max-tool-calls": 1}, {"id": "prompt-v2", "max-tool-calls": 4}]
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


def id_in(done):
    return re.match(r"Following (\S+):", done.err)[1]


def save(path, **columns):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(report_of(**columns)))
    return path


def test_a_matrix_is_ranked_by_drift_and_saved(cli, checkout):
    manifest = replays(*GREEN, variants=PROMPTS)
    checkout.write({**GREEN, "goldens/green.json": "{}", "m.json": manifest})
    outputs = "--report-out", "r.json", "--markdown-out", "r.md", "--html-out", "r.html"
    done = cli("iterate", "m.json", "--out", "out", "--json", *outputs)
    report, out = done.json, checkout.folder / "out"
    assert (done.code, report["pass"], report["completed"]) == (0, True, 2)
    ranking = [(each["variant_id"], each["drift_score"]) for each in report["rankings"]]
    assert ranking == [("prompt-v2", 0), ("prompt-v1", 25)]
    assert json.loads(Path("r.json").read_text()) == report
    assert json.loads(Path(report["summary_json_path"]).read_text()) == report
    assert Path(report["summary_markdown_path"]).read_text() == Path("r.md").read_text()
    assert "prompt-v2 wins" in Path("r.html").read_text()
    assert (out / "fixtures/green/transcripts/green.jsonl").read_text() in GREEN.values()
    assert (out / "fixtures/green/goldens/green.json").exists()
    assert json.loads((out / report["runs"][0]["receipt_path"]).read_text())["tool_calls"] == 2


def test_a_run_cap_skips_the_rest_and_a_diff_misses_them(cli, checkout):
    capped = replays(*GREEN, variants=PROMPTS, budget={"max-runs": 1})
    checkout.write({**GREEN, "all.json": replays(*GREEN, variants=PROMPTS), "capped.json": capped})
    whole, done = (
        cli("iterate", "all.json", "--out", "out"),
        cli("iterate", "capped.json", "--json"),
    )
    report = done.json
    assert (whole.code, done.code, report["budget_exhausted"]) == (0, 1, True)
    assert (report["completed"], report["skipped"], report["runs"][1]["skipped"]) == (1, 1, True)
    for baseline in (id_in(whole), "out"):
        compared = cli("iterate", "--diff", baseline, id_in(done), "--json")
        assert (compared.code, compared.json["unchanged"], compared.json["lost"]) == (2, 1, 1)


def test_a_mock_scenario_leaves_its_playground_and_transcript(cli, checkout):
    checkout.write(
        {
            "plans/m.toml": 'artifact-root = "out"\n[[variants]]\nid = "smoke"\nmax-sweeps = 2\n'
            '[[scenarios]]\nid = "single-green"\n'
            'backend = {kind = "mock", scenario = "single_green"}'
        }
    )
    done, out = cli("iterate", "plans/m.toml", "--json"), checkout.folder / "plans/out"
    [row] = done.json["runs"]
    assert (done.code, row["drift_score"]) == (0, 0)
    assert (out / "playgrounds/single-green/smoke/playground.json").exists()
    events = read_transcript([("log", (out / row["transcript_path"]).read_bytes())])
    assert len(events) == row["event_count"] > 0


def test_a_broken_cell_fails_the_report_and_the_rest_still_run(cli, checkout):
    manifest = replays("bad.jsonl", str(checkout.folder / "transcripts/green.jsonl"))
    checkout.write({**GREEN, "bad.jsonl": "not JSON\n", "m.json": manifest})
    done = cli("iterate", "m.json", "--out", "out")
    assert done.code == 1
    assert any(line.startswith("bad default broken bad.jsonl:1") for line in done.lines)
    assert any(line.startswith("FAILED 1 of 2 cells judged") for line in done.lines)


def test_a_wait_that_times_out_exits_3_and_says_where_it_goes_on(cli, checkout):
    checkout.write({**GREEN, "m.json": replays(*GREEN)})
    done = cli("iterate", "m.json", "--timeout", "0")
    assert (done.code, done.out) == (3, "")
    assert "The Iteration goes on" in done.err


def test_a_faulty_manifest_is_refused_without_a_server(offline):
    Path("m.json").write_text(replays("absent.jsonl", variant=[]))
    done = offline("iterate", "m.json")
    assert done.code == 2
    assert 'Did you mean "variants"?' in done.err
    assert 'no file or folder "absent.jsonl"' in done.err


def test_only_the_files_that_are_named_are_uploaded_and_not_their_place(checkout):
    manifest = replays("../transcripts/green.jsonl")
    checkout.write({**GREEN, "transcripts/private.jsonl": "", ".env": "", "plans/m.json": manifest})
    bundle = Bundle(str(checkout.folder / "plans/m.json"))
    assert sorted(bundle.files.visible_files()) == ["plans/m.json", *GREEN]
    assert (bundle.files.size(".env"), bundle.place.root) == (None, None)


def test_a_diff_of_files_marks_an_improvement(offline):
    before, after = save("a/summary.json", v=[25]), save("b.json", v=[0])
    done = offline("iterate", "--diff", Path(before).parent, after, "--json")
    [entry] = done.json["entries"]
    assert (done.code, done.json["improved"]) == (0, 1)
    assert (entry["delta"], entry["status"]) == (-25, "improved")


@pytest.mark.parametrize(
    ("cells", "code"), [([25, SKIPPED], 1), ([0, SKIPPED], 2), ([0, 0, 25], 0)]
)
def test_a_diff_exits_1_on_a_regression_and_else_2_on_a_lost_pair(offline, cells, code):
    assert offline("iterate", "--diff", save("a", v=[0, 0]), save("b", v=cells)).code == code


def test_two_variants_of_one_report_can_be_compared(offline):
    report = save("a", old=[0], new=[25])
    done = offline("iterate", "--diff", report, report, "--variants", "old", "new")
    assert done.code == 1
    assert "| s0 | new | 0 | 25 | 25 | regressed | - -> - |" in done.lines


@pytest.mark.parametrize(
    "words", ["", "m.toml --diff a b", "--diff a b --out x", "m --variants a b"]
)
def test_options_that_do_not_go_together_are_refused(offline, words):
    assert offline("iterate", *words.split(), "--json").json["code"] == "usage"


@pytest.mark.conformance
@needs_data
def test_the_public_diff_example_gives_its_markdown(offline):
    folder = DATA / EXAMPLES / "diff"
    sides = folder / "baseline-summary.json", folder / "candidate-summary.json"
    done = offline("iterate", "--diff", *sides, "--markdown-out", "diff.md")
    expected = (folder / "prompt-v1-to-v2.md").read_bytes()
    assert (done.code, done.out.encode(), Path("diff.md").read_bytes()) == (0, expected, expected)


@pytest.mark.conformance
@needs_data
def test_the_public_smoke_manifest_passes(cli, checkout):
    shutil.copytree(DATA / "examples", checkout.folder / "examples")
    done = cli("iterate", f"{EXAMPLES}/smoke.toml", "--json")
    ranking = [(each["variant_id"], each["drift_score"]) for each in done.json["rankings"]]
    assert (done.code, ranking) == (
        0,
        [("value-route-balanced-v2", 0), ("value-route-tight-v1", 50)],
    )
