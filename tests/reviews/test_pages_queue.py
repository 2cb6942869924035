import pytest
from django.utils import timezone

from reviews.actions import claim
from runs.lookups import request_for
from runs.models import Execution
from runs.projects.access import Actor
from tests.runs.views.pages import client_of, many, read, reviewed_guide
from tests.support.declarations import signoff


def claim_for(user, run, position=0):
    claim(Actor(user), request_for(Actor(user), run.request_id(position)))


def test_the_queue_tells_mine_from_free_and_from_others(team, engine):
    run = engine.verify(team.member, team.project, many(3, signoff()))
    claim_for(team.colleague, run, 0)
    claim_for(team.member, run, 2)
    page = read(team.member, "/queue")
    assert "Queue 2 " in page
    assert "Claimed by me 1 Sign off handbook · guide/check002" in page
    assert "To do 1 Sign off handbook · guide/check001" in page
    assert "Claimed by others 1 Sign off claimed by colleague handbook · guide/check000" in page


def test_claimed_work_is_never_hidden_behind_an_empty_queue(team, engine):
    assert "No sign-offs are waiting" in read(team.member, "/queue")
    claim_for(team.colleague, engine.verify(team.member, team.project, reviewed_guide()))
    page = read(team.member, "/queue")
    assert "No sign-offs" not in page
    assert "1 sign-off is still waiting" in page


def test_a_lapsed_claim_is_free_again(team, engine):
    claim_for(team.colleague, engine.verify(team.member, team.project, reviewed_guide()))
    Execution.objects.update(claim_lapses_at=timezone.now())
    assert "To do 1" in read(team.member, "/queue")


def test_a_shared_signoff_is_listed_once_and_the_oldest_comes_first(team, engine):
    engine.verify(team.member, team.project, reviewed_guide())
    engine.verify(team.colleague, team.project, reviewed_guide("Newer."))
    engine.verify(team.maintainer, team.project, reviewed_guide())
    page = read(team.member, "/queue")
    assert "To do 2" in page
    assert page.index("for member") < page.index("for colleague")


def test_a_viewer_sees_what_waits_and_has_nothing_to_do(team, engine):
    engine.verify(team.member, team.project, reviewed_guide())
    page = read(team.viewer, "/queue")
    assert "Waiting in Projects that I only view 1" in page
    assert "Queue 1" not in page


@pytest.mark.parametrize("size", [2, 40])
def test_the_queue_costs_the_same_at_any_size(team, engine, django_assert_num_queries, size):
    run = engine.verify(team.member, team.project, many(size, signoff()))
    for position in range(size // 2):
        claim_for(team.colleague, run, position)
    client = client_of(team.member)
    with django_assert_num_queries(9):
        assert client.get("/queue").status_code == 200
