import json

import pytest

from artifactize.cli.main import main
from runs.iterations.actions import import_iteration
from runs.iterations.reading import diff_of
from runs.iterations.reports.diff import diff, has_regressed
from runs.projects.access import Actor
from tests.support.samples import live_report, live_side

FLAKY = "++-+- -+++- " * 10


def changed(before, after):
    return diff(live_side(v=before), live_side(v=after))


@pytest.mark.parametrize(
    ("before", "after", "fails", "words"),
    [
        ("+++ ++-", "++- +-+", False, "No change beyond noise: v fell from 83% to 67%; chance"),
        ("+++ " * 9, "+-+ " * 9, True, "Worse, beyond noise: v fell from 100% to 67%"),
        ("+-+ " * 9, "+++ " * 9, False, "Better, beyond noise: v rose"),
        ("+ + +", "+ + -", True, "No change beyond noise"),  # Without repeats, any fall counts.
        ("+++ " * 9, "+++ " * 8 + "---", True, "no repeat disagreed"),
        ("+++ ---", "--- +++", True, "v still passes 50%. 1 scenario got clearly worse."),
        ("++ " * 9, "++ " * 8 + "--", False, "1 cell went from always passing to always failing"),
        ("+++ " * 9, "ww+ " * 9, True, "its drift got clearly worse"),
        ("?? ??", "?? ??", False, "Nothing was checked"),
    ],
)
def test_with_repeats_only_a_regression_beyond_noise_fails(before, after, fails, words):
    found = changed(before, after)
    assert has_regressed(found) is fails
    assert words in found["noise"]["summary"]


def test_one_cell_that_collapses_is_not_hidden_by_the_noise_or_gains_of_others():
    found = changed("+" * 10 + " +-+-+-+-+-" * 20, "-" * 10 + " +-+-+-+-++" * 20)
    assert found["noise"]["variants"][0]["change"] > 0
    assert has_regressed(found)
    moved = [e["scenario_id"] for e in found["entries"] if e["noise"]["movement"] == "regressed"]
    assert (moved, found["noise"]["flaky_cells"]) == (["s0"], 20)


def test_reused_samples_add_no_noise():
    kept = [[(mark, {"reused": True}) for mark in cell] for cell in FLAKY.split()]
    assert has_regressed(changed(FLAKY + "+++++ ++++-", [*kept, "-----", "-+---"]))
    assert not has_regressed(changed(FLAKY + "+++++ ++++-", FLAKY + "----- -+---"))


def test_a_cell_with_a_broken_sample_is_lost_and_in_no_rate():
    found = changed("++ ++", "++ -!")
    assert (found["lost"], found["noise"]["variants"][0]["candidate_pass_rate"]) == (1, 1)


@pytest.mark.parametrize(("after", "status"), [("++- +++", 0), ("--- --+", 1), ("++! +++", 2)])
def test_the_command_exits_by_noise(after, status, tmp_path, capsys):
    paths = [tmp_path / "before.json", tmp_path / "after.json"]
    for path, marks in zip(paths, ["+++ +++", after], strict=True):
        path.write_text(json.dumps(live_report([("v", marks)])))
    assert main(["iterate", "--diff", *map(str, paths)]) == status
    assert "## Noise" in capsys.readouterr().out


def test_stored_iterations_have_the_same_noise_as_their_files(team):
    marks = "+++ ++-", "+-- ---"
    files = (json.dumps(live_report([("v", each)])).encode() for each in marks)
    actor = Actor(team.member)
    stored = [import_iteration(actor, team.project, "summary.json", each) for each in files]
    assert diff_of(*stored)["noise"] == changed(*marks)["noise"]
