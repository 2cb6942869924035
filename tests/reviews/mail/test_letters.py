from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone
from huey.contrib.djhuey import HUEY

from reviews.mail.models import Letter
from reviews.mail.outbox import send_letters
from reviews.mail.tasks import post_letters
from runs.models import Run
from runs.projects.models import Membership, User
from tests.support.api import Api, answered
from tests.support.declarations import artf, command, signoff
from tests.support.signers import gallery


def guide(text="Welcome.", **evals):
    return {"guide/index.artf": artf("guide", evals or {"tone": signoff()}), "guide/a.md": text}


@pytest.fixture
def post(mailbox):
    def post():
        post_letters.call_local()
        return mailbox.take()

    return post


@pytest.fixture
def sign(team, engine):
    def sign(user, run, verdict, **more):
        for request in run.requests.deferred():
            api = Api(user, team.project, can_sign=True)
            answered(api.sign({"id": request.pk}, verdict, **more))
        engine.settle()

    return sign


def test_each_reviewer_gets_one_message_for_a_run(team, engine, post):
    chosen = signoff(profile={"kind": "human", "reviewers": ["maintainer"]}, title="Law & <order>")
    files = guide(tone=signoff(), legal=chosen)
    run = engine.verify(team.member, team.project, files, lane="main")

    told = post()

    assert told.keys() == {"maintainer", "colleague"}
    assert told["colleague"]["Subject"] == "[handbook] guide/tone waits for you"
    assert told["maintainer"]["Subject"] == "[handbook] 2 sign-offs wait for you"
    assert "guide/legal: Law & <order>" in told["maintainer"].get_content()
    assert f"/requests/{run.requests.get(eval='guide/tone').pk}" in told["colleague"].get_content()
    engine.verify(team.member, team.project, files, lane="main")
    assert post() == {}


def test_the_author_hears_once_of_the_verdict_on_their_newest_run(team, engine, post, sign):
    for _ in range(2):
        run = engine.verify(team.member, team.project, guide(), lane="main")
    assert "member" not in post()

    sign(team.colleague, run, "RED", comment="Too curt.")

    [(name, message)] = post().items()
    assert (name, message["Subject"]) == ("member", "[handbook] RED: your Run on main")
    assert run.pk in message.get_content()
    assert "guide/tone" in message.get_content()
    assert post() == {}


def test_the_red_comes_before_all_that_merely_waits(team, engine, post):
    User.objects.filter(pk=team.member.pk).update(mail_runs="all")
    team.project.signoffs_on_request = True
    team.project.save()
    files = gallery(a="1") | guide(check=command("false"))
    engine.verify(team.member, team.project, files)
    text = post()["member"].get_content()
    assert text.index("guide/check") < text.index("art/look")


def test_nobody_is_told_of_their_own_verdict_or_of_a_project_they_left(team, engine, post, sign):
    sign(team.member, engine.verify(team.member, team.project, guide()), "GREEN")
    sign(team.member, engine.verify(team.colleague, team.project, guide("Hello.")), "GREEN")
    Membership.objects.filter(user=team.colleague).delete()
    assert post() == {}


def test_people_choose_what_they_are_told(team, engine, post):
    User.objects.filter(pk=team.colleague.pk).update(mail_signoffs=False, mail_runs="all")
    User.objects.filter(pk=team.maintainer.pk).update(mail_runs="none")
    for user in (team.member, team.colleague, team.maintainer):
        engine.verify(user, team.project, guide(check=command("true")))
    assert post().keys() == {"colleague"}

    Run.objects.update(created_at=F("created_at") - timedelta(minutes=2))
    assert post()["member"]["Subject"] == "[handbook] GREEN: your Run"
    engine.verify(team.member, team.project, guide())
    assert post().keys() == {"maintainer"}


def test_a_refused_message_is_tried_again_but_not_for_ever(team, engine, mailbox, post):
    engine.verify(team.member, team.project, guide())
    mailbox.reply = "451 Try later"
    assert post() == post() == {}
    assert {(each.tries, "Try later" in each.error) for each in Letter.objects.all()} == {(1, True)}

    Letter.objects.filter(user=team.colleague).update(tries=4)
    send_letters(timezone.now() + timedelta(days=1))
    mailbox.reply = "250 OK"
    send_letters(timezone.now() + timedelta(days=2))
    assert mailbox.take().keys() == {"maintainer"}


@pytest.mark.parametrize("is_on", [False, True])
def test_workers_post_only_once_mail_is_configured(settings, is_on):
    settings.MAIL_IS_ON = is_on
    due = [task.name for task in HUEY.read_periodic(timezone.now())]
    assert ("post_letters" in due) == is_on
