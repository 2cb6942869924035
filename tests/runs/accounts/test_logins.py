from django.test import Client
from django.utils import timezone
from django.views.defaults import server_error

from runs.projects.actions import issue_login_link
from runs.projects.models import LoginLink
from tests.runs.views.pages import client_of, words

PASSWORD = "a long enough phrase"
NEW_PASSWORD = {"new_password1": PASSWORD, "new_password2": PASSWORD}


def test_a_login_link_works_once(team, client):
    link = issue_login_link(team.member)
    assert "handbook" in words(client.get(link, follow=True))
    again = Client().get(link)
    assert again.status_code == 410
    assert "artifactize login-link" in words(again)


def test_a_link_checker_does_not_use_a_login_link_up(team, client):
    link = issue_login_link(team.member)
    assert not Client().head(link).cookies
    assert client.get(link).url == "/"


def test_a_chat_preview_does_not_use_a_login_link_up(team, client):
    link = issue_login_link(team.member)
    slack = Client(headers={"User-Agent": "Slackbot-LinkExpanding 1.0"})
    assert slack.get(link).status_code == 200
    assert slack.get("/").url.startswith("/login")
    assert client.get(link).url == "/"


def test_a_browser_that_is_taken_for_a_preview_logs_in_with_a_button(team):
    link = issue_login_link(team.member)
    phone = Client(enforce_csrf_checks=True, headers={"User-Agent": "Mozilla/5.0 (Android; CUBOT)"})
    form = {"csrfmiddlewaretoken": str(phone.get(link).context["csrf_token"])}
    assert "handbook" in words(phone.post(link, form, follow=True))


def test_an_expired_login_link_is_refused(team, client):
    link = issue_login_link(team.member)
    LoginLink.objects.update(expires_at=timezone.now())
    assert client.get(link).status_code == 410


def test_the_owner_sets_a_first_password_and_logs_in_with_it(team, client):
    assert "is set" in words(client_of(team.owner).post("/password", NEW_PASSWORD, follow=True))
    login = {"username": "owner", "password": PASSWORD, "next": "/queue"}
    assert client.post("/login", login).url == "/queue"


def test_changing_a_password_needs_the_old_one(team):
    team.member.set_password("the phrase before")
    team.member.save()
    assert "required" in words(client_of(team.member).post("/password", NEW_PASSWORD))
    team.member.refresh_from_db()
    assert team.member.check_password("the phrase before")


def test_only_a_post_logs_out(team):
    client = client_of(team.member)
    assert client.get("/logout").status_code == 405
    client.post("/logout")
    assert client.get("/").status_code == 302


def test_only_staff_are_offered_the_admin(team):
    assert 'href="/admin/"' in client_of(team.owner).get("/").text
    assert 'href="/admin/"' not in client_of(team.maintainer).get("/").text


def test_a_form_without_its_token_gets_a_page_that_explains(team):
    response = Client(enforce_csrf_checks=True).post("/login")
    assert response.status_code == 403
    assert "The form has expired" in words(response)


def test_error_pages_need_no_database(client, rf):
    assert "no page at this address" in words(client.get("/nowhere"))
    assert "The server failed" in words(server_error(rf.get("/")))


def test_pages_may_load_only_from_the_portal(team, client):
    policy = client.get("/login")["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
