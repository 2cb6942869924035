from django.utils import timezone

from runs.projects.actions import issue_login_link, redeem_login_link
from runs.projects.models import LoginLink, Token, User
from tests.support.api import Api, answered


def link_secret(user):
    return issue_login_link(user).rpartition("/")[2]


def test_a_token_says_whose_it_is(team):
    caller = answered(Api(team.member, team.project, ci=True).get("me"))
    assert caller == {"user": "member", "project": "handbook", "can_sign": False, "ci": True}


def test_secrets_are_stored_only_as_digests(team):
    token, link = Api(team.member, team.project).secret, link_secret(team.member)
    stored = repr([Token.objects.values().get(), LoginLink.objects.values().get()])
    assert token[-16:] not in stored
    assert link[-16:] not in stored


def test_a_login_link_works_once(team):
    secret = link_secret(team.member)
    assert [redeem_login_link(secret), redeem_login_link(secret)] == [team.member, None]


def test_a_login_link_expires(team):
    secret = link_secret(team.member)
    LoginLink.objects.update(expires_at=timezone.now())
    assert redeem_login_link(secret) is None


def test_a_deactivated_users_login_link_does_not_work(team):
    secret = link_secret(team.member)
    User.objects.filter(pk=team.member.pk).update(is_active=False)
    assert redeem_login_link(secret) is None
