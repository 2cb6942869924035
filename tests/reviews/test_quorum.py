import pytest
from django.contrib.auth.models import Group
from django.urls import reverse
from django.utils import timezone

from runs.models import Claim, Receipt, Submission
from runs.projects.models import Project, Role, User
from tests.support.api import answered, refused
from tests.support.signers import Signer, guide

PAIR = guide(approvals=2)


@pytest.fixture
def people(team):
    return [Signer(team.project, name) for name in ("author", "first", "second", "third")]


def test_a_quorum_takes_distinct_people_who_are_blind_until_they_answer(
    client, team, engine, people
):
    author, first, second, third = people
    tone = author.ask(engine, PAIR)["guide/tone"]
    answered(first.do("claim", tone))
    assert answered(second.do("claim", tone))["claimed_by"] == "first, second"
    assert "first, second have" in refused(third.do("claim", tone), 409, "claimed")

    said = {"comment": "SEALED", "comments": [{"path": "guide/page.md", "text": "SEALED too"}]}
    assert first.answer(tone, **said)["status"] == "DEFERRED"
    answered(first.do("submit", tone, verdict="GREEN", **said))
    refused(first.do("submit", tone, verdict="GREEN"), 409, "answered")
    refused(first.do("claim", tone), 409, "answered")
    refused(third.do("claim", tone), 409, "claimed")
    engine.settle()
    run = tone.rpartition("-")[0]
    assert author.gate({"run": run})["status"] == "YELLOW"

    assert first.review(tone)["members"][0]["answers"][0]["comment"] == "SEALED"
    assert second.review(tone)["members"][0]["answered_by"] == ["first"]
    for path in (f"requests/{tone}", f"requests/{tone}/review", f"runs/{run}", "./receipts"):
        assert "SEALED" not in second.get(path).text
    assert (len(first.queue("/done")), second.queue("/done")) == (1, [])
    client.force_login(team.owner)
    in_admin = reverse("admin:runs_submission_change", args=[Submission.objects.get().pk])
    assert client.get(in_admin).status_code == 302

    receipt = second.answer(tone, comment="Fine.")["result"]
    signers = [(each["author"], each["comment"]) for each in receipt["signers"]]
    assert signers == [("first", "SEALED"), ("second", "Fine.")]
    assert [each["text"] for each in receipt["comments"]] == ["SEALED too"]
    assert author.gate({"run": run})["status"] == "GREEN"
    assert "SEALED" in client.get(in_admin).text
    assert not Claim.objects.exists()


def test_one_red_decides_and_a_new_try_starts_with_no_approvals(team, engine, people):
    author, first, second, third = people
    three = guide(approvals=3)
    tone = author.ask(engine, three)["guide/tone"]
    first.answer(tone)
    answered(third.do("claim", tone))
    assert second.answer(tone, "RED")["status"] == "RED"
    assert "second has" in refused(third.do("submit", tone, verdict="GREEN"), 409, "not_waiting")

    maintainer = Signer(team.project, "maintainer", Role.MAINTAINER)
    again = maintainer.ask(engine, three, force=True)["guide/tone"]
    assert [second.answer(again)["status"], third.answer(again)["status"]] == ["DEFERRED"] * 2
    assert first.answer(again)["status"] == "GREEN"


def test_an_approval_is_for_its_key_whichever_run_asks(engine, people):
    author, first, second, _ = people
    first.answer(author.ask(engine, PAIR, lane="main")["guide/tone"])
    edited = author.ask(engine, guide("Hello.", approvals=2), lane="main")["guide/tone"]
    assert second.answer(edited)["status"] == "DEFERRED"

    reverted = author.ask(engine, PAIR, lane="main")["guide/tone"]
    refused(first.do("claim", reverted), 409, "answered")
    assert second.answer(reverted)["status"] == "GREEN"


def test_an_approval_that_was_retracted_or_whose_author_left_never_counts_again(engine, people):
    author, first, second, third = people
    tone = author.ask(engine, PAIR)["guide/tone"]
    first.answer(tone)
    refused(second.do("retract", tone), 409)
    answered(first.do("retract", tone))
    refused(first.do("submit", tone, verdict="GREEN"), 409, "not_claimed")

    assert second.answer(tone)["status"] == "DEFERRED"
    answered(third.do("claim", tone))
    User.objects.filter(username="second").update(is_active=False)
    assert third.answer(tone)["status"] == "DEFERRED"
    User.objects.update(is_active=True)
    assert second.review(tone)["members"][0]["answered_by"] == ["third"]
    assert [each["author"] for each in first.answer(tone)["result"]["signers"]] == [
        "third",
        "first",
    ]


def test_claims_in_a_quorum_lapse_and_are_released_one_by_one(team, engine, people):
    author, first, second, third = people
    maintainer = Signer(team.project, "maintainer", Role.MAINTAINER)
    tone = author.ask(engine, PAIR)["guide/tone"]
    for each in (first, second):
        answered(each.do("claim", tone))
    Claim.objects.filter(user=first.user).update(lapses_at=timezone.now())
    assert answered(third.do("claim", tone))["claimed_by"] == "second, third"
    refused(first.do("submit", tone, verdict="GREEN"), 409, "claimed")

    refused(second.do("unclaim?claimant=third", tone), 409, "claimed")
    assert answered(maintainer.do("unclaim", tone))["claimed_by"] == "second, third"
    assert answered(maintainer.do("unclaim?claimant=third", tone))["claimed_by"] == "second"
    refused(maintainer.do("unclaim?claimant=third", tone), 409, "not_claimed")


def test_only_those_that_the_policy_names_may_answer(team, engine, people):
    author, named, grouped, other = people
    Group.objects.create(name="design").user_set.add(grouped.user)
    Group.objects.create(name="maintainers").user_set.add(other.user)
    maintainer = Signer(team.project, "maintainer", Role.MAINTAINER)
    narrowed = Signer(team.project, "maintainer", Role.MAINTAINER, role=Role.MEMBER)
    lookalike = Signer(team.project, "@design")
    files = guide(reviewers=["first", "@design", "@maintainers"], approvals=3)
    asked = author.ask(
        engine, files | guide(name="terms", reviewers=["first", "absent"], approvals=2)
    )
    tone = asked["guide/tone"]

    for unasked in (other, lookalike, narrowed):
        assert "@design" in refused(unasked.do("claim", tone), 403, "not_a_reviewer")
        refused(unasked.do("submit", tone, verdict="RED"), 403, "not_a_reviewer")
    refused(maintainer.do("claim", asked["terms/tone"]), 403, "not_a_reviewer")
    assert [named.review(each)["shortfall"] for each in asked.values()] == [0, 1]
    statuses = [each.answer(tone)["status"] for each in (named, grouped, maintainer)]
    assert statuses == ["DEFERRED", "DEFERRED", "GREEN"]


def test_approving_what_a_run_of_ones_own_asks_for_is_marked(engine, people):
    author, first, second, _ = people
    asked = author.ask(engine, PAIR | guide(name="terms") | guide(name="faq"))
    assert [each.review(asked["guide/tone"])["self_approval"] for each in people[:2]] == [1, 0]
    author.answer(asked["guide/tone"])
    receipt = first.answer(asked["guide/tone"])["result"]
    assert [each["self_approved"] for each in receipt["signers"]] == [True, False]
    second.answer(asked["terms/tone"])
    author.answer(asked["faq/tone"], "RED")
    assert [each.eval for each in Receipt.objects.filter(self_approved=True)] == ["guide/tone"]


def test_a_project_can_forbid_it_for_every_run_that_ever_asked(engine, people):
    author, joiner, second, third = people
    Project.objects.update(forbid_self_approval=True)
    author.ask(engine, PAIR, lane="mine")
    author.ask(engine, guide("Withdrawn.", approvals=2), lane="mine")
    tone = Signer(author.token.project, "ci").ask(engine, PAIR)["guide/tone"]
    refused(author.do("claim", tone), 403, "self_approval")
    assert author.queue("?section=todo") == []

    joiner.answer(tone)
    joiner.ask(engine, PAIR)
    assert second.answer(tone)["status"] == "DEFERRED"
    assert not third.answer(tone)["result"]["self_approved"]


def test_a_run_that_asks_nobody_is_ones_own_if_it_had_the_content_first(engine, people):
    author, reviewer, *_ = people
    Project.objects.update(forbid_self_approval=True, signoffs_on_request=True)
    author.ask(engine, guide())
    ci = Signer(author.token.project, "ci")
    tone = ci.ask(engine, guide(), request_review=True)["guide/tone"]
    reviewer.ask(engine, guide())
    refused(author.do("claim", tone), 403, "self_approval")
    assert author.queue("?section=todo") == []
    assert not reviewer.answer(tone)["result"]["self_approved"]
