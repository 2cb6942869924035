import time
from types import SimpleNamespace

from artifactize.demo import iterations, waiting
from runs.iterations.lookups import pinned_in
from runs.iterations.reading import diff_of
from runs.projects.access import Actor
from tests.support.iterations import play_all


def test_the_second_prompt_mends_three_scenarios_and_spoils_one(team, monkeypatch):
    working = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: play_all())
    monkeypatch.setattr(waiting, "time", working)
    for _ in range(2):
        iterations.add_iterations(Actor(team.maintainer), team.project)

    candidate, baseline = team.project.iterations.all()
    assert pinned_in(team.project) == baseline
    entries = diff_of(baseline, candidate)["entries"]
    assert {(each["scenario_id"], each["status"]) for each in entries if each["delta"]} == {
        ("failing-tests", "improved"),
        ("slow-checks", "improved"),
        ("merge-conflict", "improved"),
        ("refused-release", "regressed"),
    }
