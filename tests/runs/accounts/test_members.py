import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from runs.accounts.members import SpentInvitation, accept_invitation, invite
from runs.accounts.models import Invitation
from runs.projects.access import Actor
from runs.projects.models import Membership, Role, User
from tests.runs.views.pages import MARKUP, client_of, read
from tests.support.api import Api, answered, refused
from tests.support.declarations import artf, signoff

PAGE = "/projects/handbook/members"
PASSWORD = {"password1": "a long enough phrase", "password2": "a long enough phrase"}


def role_of(team, name):
    return Actor(User.objects.get(username=name)).role_in(team.project)


def test_a_link_makes_one_newcomer_a_member(team):
    made = client_of(team.maintainer).post(PAGE, {"role": Role.VIEWER, "note": MARKUP})
    link = re.search(r"/invitations/[\w-]{40,}", made.text)[0]
    assert "no-store" in made["Cache-Control"]
    assert MARKUP not in made.text
    assert link not in read(team.maintainer, PAGE)

    visitor = Client()
    assert "Join handbook" in visitor.get(link).text
    taken = visitor.post(link, {"username": "Maintainer", **PASSWORD})
    assert "already exists" in taken.text
    joined = visitor.post(link, {"username": "newcomer", **PASSWORD}, follow=True)

    assert joined.wsgi_request.user.username == "newcomer"
    assert role_of(team, "newcomer") == Role.VIEWER
    assert Client().post(link, {"username": "second", **PASSWORD}).status_code == 410
    assert not User.objects.filter(username="second").exists()


def test_a_newcomer_takes_a_reviewers_name_only_if_it_is_meant_for_them(team, engine):
    legal = signoff(profile={"kind": "human", "reviewers": ["counsel"]})
    engine.submit(team.member, team.project, {"index.artf": artf("terms", {"legal": legal})})
    for note, status in [("", 200), ("counsel", 302)]:
        url = invite(Actor(team.maintainer), team.project, Role.MEMBER, note).url
        assert Client().post(url, {"username": "counsel", **PASSWORD}).status_code == status


def test_a_user_joins_as_themselves_and_is_never_demoted_by_it(team):
    for user in (team.outsider, team.maintainer):
        client_of(user).post(invite(Actor(team.owner), team.project, Role.MEMBER).url)
    assert [role_of(team, name) for name in ("outsider", "maintainer")] == [2, 3]


def test_the_loser_of_a_race_for_a_link_leaves_no_account(team):
    invitation, _ = invite(Actor(team.maintainer), team.project, Role.MEMBER)
    accept_invitation(invitation, team.outsider)
    with pytest.raises(SpentInvitation):
        accept_invitation(invitation, User(username="late"))
    assert not User.objects.filter(username="late").exists()


@pytest.mark.parametrize("end", ["expiry", "withdrawal", "demotion", "deactivation"])
def test_a_link_stops_working(team, client, end):
    invitation, url = invite(Actor(team.maintainer), team.project, Role.MAINTAINER)
    assert client.get(url).status_code == 200
    owner = Api(team.owner, team.project, can_sign=True)
    match end:
        case "expiry":
            Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
        case "withdrawal":
            answered(owner.call("DELETE", f"./invitations/{invitation.pk}"))
        case "demotion":
            answered(owner.call("PATCH", "./members/maintainer", {"role": "member"}))
        case "deactivation":
            User.objects.filter(pk=team.maintainer.pk).update(is_active=False)
    assert client.get(url).status_code == 410
    assert answered(owner.get("./invitations"))["count"] == 0


def test_demotion_ends_ci_tokens_and_removal_all(team):
    plain, ci = Api(team.maintainer, team.project), Api(team.maintainer, team.project, ci=True)
    owner = client_of(team.owner)

    owner.post(f"{PAGE}/maintainer/role", {"role": "member"})
    assert (plain.get("me").status_code, ci.get("me").status_code) == (200, 401)
    owner.post(f"{PAGE}/maintainer/remove")
    assert (plain.get("me").status_code, role_of(team, "maintainer")) == (401, None)


def test_a_maintainer_cannot_unseat_themselves(team):
    api = Api(team.maintainer, team.project, can_sign=True)
    refused(api.call("DELETE", "./members/maintainer"), 409)
    refused(api.call("DELETE", "./members/outsider"), 404)


def test_a_token_that_cannot_sign_has_no_way_round_a_signoff(team):
    program = Api(team.maintainer, team.project)
    answered(program.call("PATCH", "./limits", {"protect_criteria": True}))
    for method, path, body in [
        ("POST", "./invitations", {}),
        ("PATCH", "./members/member", {"role": "maintainer"}),
        ("POST", "me/tokens", {"project": "handbook", "can_sign": True}),
        ("PATCH", "./limits", {"protect_criteria": False}),
    ]:
        assert "Only a person" in refused(program.call(method, path, body), 403)
        answered(Api(team.maintainer, team.project, can_sign=True).call(method, path, body))


@pytest.mark.parametrize("size", [1, 30])
def test_the_page_costs_the_same_at_any_size(team, django_assert_num_queries, size):
    for number in range(size):
        user = User.objects.create(username=f"user{number}")
        Membership.objects.create(project=team.project, user=user)
        invite(Actor(team.maintainer), team.project, Role.MEMBER)
    client = client_of(team.maintainer)
    with django_assert_num_queries(13):
        assert client.get(PAGE).text.count(">Withdraw<") == size
