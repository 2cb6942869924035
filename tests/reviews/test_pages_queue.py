import pytest
from django.utils import timezone

from reviews.actions import claim, submit
from runs.actions.receipts import revoke_receipt
from runs.lookups import request_for
from runs.models import Claim, Receipt
from runs.projects.access import Actor
from runs.states import Verdict
from tests.runs.views.pages import client_of, many, read, reviewed_guide, words
from tests.support.declarations import signoff


def claim_for(user, run, position=0):
    claim(Actor(user), located := request_for(Actor(user), run.request_id(position)))
    return located


def test_the_queue_tells_mine_from_free_from_others_and_from_done(team, engine):
    run = engine.verify(team.member, team.project, many(4, signoff()), lane="main")
    claim_for(team.colleague, run, 0)
    claim_for(team.member, run, 2)
    submit(Actor(team.colleague), claim_for(team.colleague, run, 3), Verdict.RED, {}, "")
    page = read(team.member, "/queue")
    assert "Queue 2 " in page
    assert "Claimed by me 1 Sign off claimed by you just now handbook · guide/check002" in page
    assert "To do 1 Sign off handbook · guide/check001 · submitted by member · main 1 file" in page
    assert "1 file first review 1 Run waiting just now first asked" in page
    assert "Claimed by others 1 Sign off claimed by colleague just now" in page
    assert "check003" not in page
    assert "RED Sign off handbook · guide/check003" in read(team.member, "/queue?show=done")
    revoke_receipt(Actor(team.maintainer), Receipt.objects.get(), "Misread.")
    assert "RED (no longer holds) Sign off revoked" in read(team.member, "/queue?show=done")

    viewed = read(team.viewer, "/queue")
    assert "Waiting for others 3 Sign off you are a viewer" in viewed
    assert "To do" not in viewed


def test_claimed_work_is_never_hidden_behind_an_empty_queue(team, engine):
    assert "No sign-offs are waiting" in read(team.member, "/queue")
    claim_for(team.colleague, engine.verify(team.member, team.project, reviewed_guide()))
    page = words(client_of(team.member).post("/queue/next", follow=True))
    assert "No sign-offs" not in page
    assert "None is free for you, but 1 sign-off is still waiting" in page
    assert "No sign-offs" not in read(team.member, "/queue?q=nothing")

    Claim.objects.update(lapses_at=timezone.now())
    assert "To do 1" in read(team.member, "/queue")


def test_the_oldest_is_next_among_those_that_the_address_asks_for(team, engine):
    first = engine.verify(team.member, team.project, reviewed_guide())
    second = engine.verify(team.colleague, team.project, reviewed_guide("Newer."), lane="topic")
    engine.verify(team.maintainer, team.project, reviewed_guide())
    page = read(team.member, "/queue")
    assert "To do 2" in page
    assert page.index("by member") < page.index("2 Runs waiting") < page.index("by colleague")
    for query in ("q=TOPIC+guide", "submitter=colleague&project=handbook"):
        assert "by member" not in (page := read(team.member, f"/queue?{query}"))
        assert "Queue 2 " in page
        assert "To do 1" in page

    client = client_of(team.maintainer)
    assert client.post("/queue/next", {"q": "topic"}).url == f"/requests/{second.request_id(0)}"
    assert client.post("/queue/next").url == f"/requests/{first.request_id(0)}"
    assert "Claimed by me 2" in read(team.maintainer, "/queue")


@pytest.mark.parametrize("size", [1, 12])
def test_the_queue_costs_the_same_at_any_size(team, engine, django_assert_num_queries, size):
    run = engine.verify(team.member, team.project, many(4 * size, signoff()))
    for position in range(size):
        claim_for(team.colleague, run, position)
        claim_for(team.member, run, size + position)
        done = claim_for(team.colleague, run, 2 * size + position)
        submit(Actor(team.colleague), done, Verdict.GREEN, {}, "")
    client = client_of(team.member)
    for address, queries in [("/queue", 14), ("/queue?show=done", 11)]:
        with django_assert_num_queries(queries):
            assert client.get(address).status_code == 200
