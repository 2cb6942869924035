import pytest
from django.db.models import F
from django.test import Client, RequestFactory

from runs.accounts import throttling
from runs.accounts.models import Failure
from runs.accounts.origins import address_of
from runs.accounts.throttling import WINDOW, Throttled, trying_password
from runs.projects.actions import issue_login_link
from tests.support.api import Api, answered, refused

PASSWORD = "a long and rare phrase"
WRONG, RIGHT, THROTTLED = 200, 302, 429


@pytest.fixture(autouse=True)
def small_limits(team, monkeypatch):
    for name, limit in [("PASSWORDS_PER_ACCOUNT", 2), ("TOKENS_PER_ORIGIN", 2)]:
        monkeypatch.setattr(throttling, name, limit)
    for user in (team.member, team.viewer):
        user.set_password(PASSWORD)
        user.save()


def at(number):
    return Client(REMOTE_ADDR=f"192.0.2.{number}")


def log_in(client, password="wrong", username="member"):
    return client.post("/login", {"username": username, "password": password}).status_code


def test_guesses_are_stopped_for_a_while_and_lock_nobody_else_out(team):
    known, guesser = at(1), at(1)
    assert log_in(known, PASSWORD) == RIGHT
    known.post("/logout")
    assert log_in(guesser) == WRONG
    assert log_in(guesser, "") == WRONG  # Neither a try nor a way to start afresh.
    assert log_in(guesser, PASSWORD, "viewer") == RIGHT  # Nor is an account of one's own.
    assert log_in(guesser, username=" \uff4dember ") == WRONG

    response = guesser.post("/login", {"username": "member", "password": PASSWORD})
    assert response.status_code == THROTTLED
    assert 0 < int(response["Retry-After"]) <= WINDOW.total_seconds()
    assert "Try again in 15 minutes" in response.text
    assert "member" not in repr(list(Failure.objects.values()))

    assert log_in(known, PASSWORD) == RIGHT
    assert log_in(at(2), PASSWORD) == RIGHT
    linked = at(1)
    assert linked.get(issue_login_link(team.member)).status_code == RIGHT
    assert [log_in(linked) for _ in range(3)] == [WRONG, WRONG, THROTTLED]

    Failure.objects.update(at=F("at") - WINDOW)
    assert log_in(guesser, PASSWORD) == RIGHT
    assert not Failure.objects.exists()


def test_many_names_from_one_address_and_one_name_from_many(monkeypatch):
    monkeypatch.setattr(throttling, "PASSWORDS_PER_ORIGIN", 3)
    monkeypatch.setattr(throttling, "BESIEGED_AFTER", 2)
    sprayer = at(1)
    assert [log_in(sprayer, username=name) for name in "abcd"] == [WRONG] * 3 + [THROTTLED]
    guessers = [at(number) for number in (2, 3, 4, 4)]
    assert list(map(log_in, guessers)) == [WRONG] * 3 + [THROTTLED]
    assert log_in(at(5), PASSWORD) == RIGHT


def test_tries_at_the_same_moment_count_each_other():
    request = RequestFactory().post("/login")
    with trying_password(request, "member"), trying_password(request, "member"):
        third = trying_password(request, "member")
        with pytest.raises(Throttled):
            third.__enter__()


def test_the_old_password_cannot_be_guessed_in_a_browser_that_is_logged_in(client, team):
    client.force_login(team.member)
    tries = [client.post("/password", {"old_password": "wrong"}).status_code for _ in range(3)]
    assert tries == [WRONG, WRONG, THROTTLED]


def test_bad_tokens_and_links_are_throttled_and_good_ones_never(client, team):
    good, bad = Api(team.member, team.project), Api(team.member, team.project)
    bad.secret += "x"
    refused(bad.get("me"), 401)
    assert client.get("/login/wrong").status_code == 410
    assert "unknown or revoked" in refused(response := bad.get("me"), 429, "throttled")
    assert response["Retry-After"]
    assert client.get("/login/wrong").status_code == THROTTLED
    assert Failure.objects.count() == 2
    answered(good.get("me"))
    assert log_in(client, PASSWORD) == RIGHT


def test_only_trusted_proxies_say_where_a_request_comes_from(settings):
    settings.TRUSTED_PROXIES = "127.0.0.1, 10.0.0.0/8"
    for peer, forwarded, origin in [
        ("192.0.2.1", "192.0.2.9", "192.0.2.1"),
        ("127.0.0.1", "192.0.2.9, 192.0.2.1", "192.0.2.1"),
        ("::ffff:127.0.0.1", "192.0.2.9, 192.0.2.1:4711, 10.0.0.2", "192.0.2.1"),
        ("127.0.0.1", "192.0.2.9, unknown", "127.0.0.1"),
        ("127.0.0.1", "", "127.0.0.1"),
        ("127.0.0.1", "[2001:db8::7]:4711", "2001:db8::/64"),
        ("2001:db8::8", "", "2001:db8::/64"),
    ]:
        request = RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)
        assert address_of(request) == origin
