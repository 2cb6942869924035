import re

import pytest

from runs.iterations.models import Iteration
from runs.iterations.sharing import pin_baseline
from runs.projects.access import Actor
from runs.projects.actions import create_project
from tests.runs.iterations.views.reports import imported, link
from tests.runs.views.pages import client_of, words
from tests.support.iterations import CLEAN, UNSAFE, matrix, played
from tests.support.matrices import SKIPPED, transcript


def diff_page(team, candidate, query=""):
    return client_of(team.viewer).get(f"{candidate.get_absolute_url()}/diff?{query}")


def listed(response):
    return re.findall(r'data-change="(\w+)">.*?<h3>(\w+)', response.text, re.DOTALL)


def test_the_worst_regression_comes_first_and_the_unchanged_are_behind_a_filter(team):
    imported(team, a=[50, 0, 0, 0, 0])
    candidate = imported(team, a=[0, 0, 10, SKIPPED, 25])
    response = diff_page(team, candidate)
    assert listed(response) == [
        ("regressed", "s4"),
        ("regressed", "s2"),
        ("missing", "s3"),
        ("improved", "s0"),
    ]
    assert "Skipped in the candidate: completed run cap 1 reached" in words(response)
    assert listed(diff_page(team, candidate, "show=unchanged")) == [("unchanged", "s1")]


@pytest.mark.parametrize(
    ("candidate", "status"),
    [
        ({"a": [0, 0]}, "GREEN"),
        ({"a": [0, 20]}, "RED"),
        ({"a": [0, SKIPPED]}, "ERROR"),
        ({"a": [0]}, "INCOMPLETE"),
        ({"renamed": [0, 0]}, "INCOMPLETE"),
    ],
)
def test_a_diff_is_green_only_if_everything_was_compared(team, candidate, status):
    imported(team, a=[0, 10])
    assert f'"banner" data-status="{status}"' in diff_page(team, imported(team, **candidate)).text


def test_the_baseline_is_the_one_asked_for_else_the_pinned_else_the_one_before(team):
    first, second, _, last = (imported(team, name, a=[0]) for name in ("1st", "2nd", "3rd", "4th"))
    assert "Nothing to compare it with" in diff_page(team, first).text
    assert "3rd → 4th" in words(diff_page(team, last))
    pin_baseline(Actor(team.maintainer), first)
    assert "1st → 4th" in words(diff_page(team, last))
    assert "2nd → 4th" in words(diff_page(team, last, f"baseline={second}"))


def test_two_variants_compare_both_ways_and_download(team):
    iteration = imported(team, a=[0], b=[25], c=[50])
    assert "a → b" in words(diff_page(team, iteration))
    query = "baseline_variant=c&candidate_variant=b"
    response = diff_page(team, iteration, query)
    assert listed(response) == [("improved", "s0")]
    assert link(response, "Side by side").endswith(f"/cells/1/beside/{iteration}/2")
    assert listed(client_of(team.viewer).get(link(response, "Swap"))) == [("regressed", "s0")]
    assert diff_page(team, iteration, f"{query}&format=json").json()["improved"] == 1


def test_findings_that_came_and_went_lead_to_both_transcripts(team):
    played(team.member, team.project, matrix(transcript("sleep"), CLEAN))
    response = diff_page(team, played(team.member, team.project, matrix(UNSAFE, CLEAN)))
    assert "New error: Acted without approval." in words(response)
    assert "Gone: Waited with no condition." in words(response)
    pair = client_of(team.viewer).get(link(response, "Side by side"))
    assert re.search(r"Baseline 1Calls sleep .* Candidate 1Calls merge_pull_request", words(pair))
    assert pair.text.count("paired differs") == 1
    assert link(pair, "Go to event").endswith("#line-1")
    assert 'id="line-1" class="paired differs"' in pair.text


def test_another_projects_iteration_is_no_baseline(team):
    other, own = imported(team, a=[0]), imported(team, a=[0])
    Iteration.objects.filter(pk=other.pk).update(project=create_project(Actor(team.owner), "other"))
    client = client_of(team.owner)
    for rest in (f"diff?baseline={other}", f"cells/0/beside/{other}/0"):
        assert client.get(f"{own.get_absolute_url()}/{rest}").status_code == 404
