import re

import pytest
from django.test import Client
from huey.contrib.djhuey import HUEY

from runs.projects.actions import find_token, issue_login_link
from runs.projects.models import Role, Token, User
from tests.runs.views.pages import client_of, read, words
from tests.support.api import Api, answered, refused

NEW = {"new_password1": "a long enough phrase", "new_password2": "a long enough phrase"}


def test_a_token_is_made_shown_once_and_revoked(team):
    client = client_of(team.member)
    form = {"project": team.project.pk, "role": Role.MEMBER, "can_sign": "on"}
    secret = re.search(r"artf_[\w-]{40,}", client.post("/account/tokens", form).text)[0]
    token = find_token(secret)
    assert (token.user, token.project, token.can_sign) == (team.member, team.project, True)
    assert token.hint in (page := read(team.member, "/account/tokens"))
    assert secret not in page

    address = f"/account/tokens/{token.pk}/revoke"
    assert client_of(team.maintainer).post(address).status_code == 404
    client.post(address)
    assert find_token(secret) is None


@pytest.mark.parametrize(
    ("person", "asked", "cause"),
    [
        ("member", {"role": Role.MAINTAINER}, "You are no maintainer"),
        ("member", {"role": Role.MEMBER, "ci": "on"}, "whose Runs are trusted"),
        ("outsider", {"role": Role.VIEWER}, "Select a valid choice"),
    ],
)
def test_a_token_gets_no_more_than_its_maker_has(team, person, asked, cause):
    form = {"project": team.project.pk, **asked}
    assert cause in words(client_of(getattr(team, person)).post("/account/tokens", form))
    assert not Token.objects.exists()


def test_a_token_makes_none_with_more_reach_and_may_revoke_itself(team):
    api, other = (
        Api(team.owner, team.project, role=Role.VIEWER, can_sign=True),
        Api(team.owner, None),
    )
    refused(api.post("me/tokens", {"project": "handbook", "role": "member"}), 403)
    refused(other.call("DELETE", f"me/tokens/{api.token.pk}"), 403)
    assert [each["id"] for each in answered(api.get("me/tokens"))["items"]] == [api.token.pk]
    answered(api.call("DELETE", f"me/tokens/{api.token.pk}"))
    refused(api.get("me"), 401)


@pytest.mark.parametrize("size", [1, 30])
def test_the_list_of_tokens_costs_the_same_at_any_size(team, django_assert_num_queries, size):
    for _ in range(size):
        Api(team.member, team.project)
    client = client_of(team.member)
    with django_assert_num_queries(10):
        assert client.get("/account/tokens").text.count("Revoke the token") == size


def test_the_address_changes_in_the_browser_alone(team):
    client_of(team.member).post("/account", {"email": "member@example.com", "mail_runs": "all"})
    api = Api(team.member, team.project, can_sign=True)
    refused(api.call("PATCH", "me/profile", {"email": "other@example.com"}), 422)
    changed = answered(api.call("PATCH", "me/profile", {"mail_signoffs": True}))
    assert changed == {"email": "member@example.com", "mail_signoffs": True, "mail_runs": "all"}


def test_a_password_is_reset_by_mail_once(team, transactional_db, mailbox, client):
    HUEY.flush()
    answers = {
        words(client.post("/password/forgotten", {"email": address}, follow=True))
        for address in ("Member@example.com", "member@example.com", "nobody@example.com")
    }
    while task := HUEY.dequeue():
        HUEY.execute(task)
    [message] = mailbox.take().values()
    assert len(answers) == 1

    link = re.search(r"http\S+", message.get_content())[0]
    done = client.post(client.get(link).url, NEW, follow=True)
    assert done.wsgi_request.user == team.member
    assert User.objects.get(pk=team.member.pk).check_password(NEW["new_password1"])
    assert "no longer works" in Client().get(link, follow=True).text


def test_without_mail_a_login_link_stands_in_for_the_old_password(team, client):
    team.member.set_password("forgotten")
    team.member.save()
    assert "login-link" in client.post("/password/forgotten", {"email": "a@example.com"}).text
    assert "old_password" in client_of(team.member).post("/password", NEW).context["form"].errors

    client.get(issue_login_link(team.member))
    assert client.post("/password", NEW).status_code == 302
    assert "old_password" in client.get("/password").text
