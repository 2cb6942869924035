import pytest
from django.utils import timezone

from runs.errors import Refusal
from runs.projects.access import Actor, Rights
from runs.projects.actions import issue_login_link, redeem_login_link
from runs.projects.models import LoginLink, Project, Secret, Token, User
from runs.projects.secrets import reveal, set_secret, values_to_mask
from tests.support.api import Api, answered, refused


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


def test_a_maintainer_sets_a_secret_and_nobody_reads_it_back(team):
    maintainer, member = Api(team.maintainer, team.project), Api(team.member, team.project)
    for value in ("the first value", "the second value"):
        answer = maintainer.call("PUT", "./secrets/API_KEY", {"value": value})
    listing = member.get("./secrets")

    assert answered(listing)["items"][0].keys() == {"name", "set_by", "set_at"}
    assert "second" not in repr([answer.content, listing.content, Secret.objects.values().get()])
    trusted = Rights(team.project.pk, trusted=True, unconfined=False)
    assert reveal(trusted, ["API_KEY"]) == {"API_KEY": "the second value"}
    assert values_to_mask(trusted._replace(trusted=False)) == ()
    with pytest.raises(Refusal, match="does not have"):
        reveal(trusted._replace(project=Project.objects.create(name="shop").pk), ["API_KEY"])

    refused(Api(team.viewer, team.project).get("./secrets"), 403)
    refused(member.call("PUT", "./secrets/API_KEY", {"value": "my own"}), 403)
    refused(member.call("DELETE", "./secrets/API_KEY"), 403)
    assert maintainer.call("DELETE", "./secrets/API_KEY").status_code == 204
    refused(maintainer.call("DELETE", "./secrets/API_KEY"), 404)


def test_a_secret_under_another_key_is_refused_and_says_so(team, settings):
    set_secret(Actor(team.maintainer), team.project, "API_KEY", "a value")
    settings.SECRET_KEY = "of another state folder"
    with pytest.raises(Refusal, match="cannot read with the secret_key"):
        reveal(Actor(team.maintainer).rights_in(team.project), ["API_KEY"])


def test_what_could_not_be_a_masked_variable_is_refused(team):
    api = Api(team.maintainer, team.project)
    for name in ("1ST", "A-B", "KÉY", "PATH", "ARTIFACTIZE_OUTPUT_DIR", "K" * 129):
        refusal = refused(api.call("PUT", f"./secrets/{name}", {"value": "a value"}), 422)
        assert refusal.startswith("name:")
    for value in ("", " ab \n", "with a \0", "é" * 40_000):
        assert refused(api.call("PUT", "./secrets/KEY", {"value": value}), 422).startswith("value:")
    assert not Secret.objects.exists()
