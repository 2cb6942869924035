"""Finding a server, logging in, and servers that misbehave."""

import socket
import stat

import pytest

from artifactize import state
from artifactize.cli import waiting
from artifactize.cli.client import Client
from tests.support.declarations import artf, command

GATE = {
    "run": "run-1",
    "status": "GREEN",
    "open": False,
    "pending": False,
    "selectors": [],
    "profile": None,
    "blocking": [],
    "waived": [],
}


def test_with_no_server_it_says_how_to_start_one(offline):
    done = offline("verify", "--all")
    assert (done.code, "`artifactize serve`" in done.err) == (2, True)


def test_with_a_stopped_server_it_says_how_to_start_one(offline, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        state.write_server(str(tmp_path), url=url, public_url=url, token="artf_old")
        done = offline("gate", "run-1", "--state-dir", tmp_path)
    assert (done.code, url in done.err, "`artifactize serve`" in done.err) == (2, True, True)


def test_a_login_is_saved_privately_and_used_later(offline, server, tmp_path):
    done = offline("login", f"{server.url}/", stdin=f"\ufeff{server.token}\r\n")
    assert f"Logged in to {server.url} as owner" in done.out
    [file] = tmp_path.glob("**/login.json")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert offline("limits", "--project", "logged-in").code == 0


@pytest.mark.parametrize(
    ("token", "cause"), [("artf_wrong", "does not accept"), ("", "is not one"), ("é", "is not one")]
)
def test_a_bad_token_is_not_saved(offline, server, tmp_path, token, cause):
    done = offline("login", server.url, stdin=token)
    assert (done.code, cause in done.err) == (2, True)
    assert not list(tmp_path.glob("**/login.json"))


def test_no_stored_token_goes_to_another_address(cli, server, impostor, monkeypatch):
    cli("login", server.url, stdin=server.token)
    monkeypatch.delenv("ARTIFACTIZE_TOKEN")
    done = cli("gate", "run-1")
    assert (done.code, impostor.paths) == (2, [])
    assert "ARTIFACTIZE_TOKEN is not" in done.err


def test_a_login_comes_before_the_local_server_unless_that_is_named(
    cli, server, impostor, monkeypatch
):
    monkeypatch.delenv("ARTIFACTIZE_URL")
    monkeypatch.delenv("ARTIFACTIZE_TOKEN")
    impostor.answers += [(200, {"user": "mina"}, {}), (200, GATE, {})]
    cli("login", impostor.url, stdin="artf_team")
    assert cli("gate", "run-1").code == 0
    assert "There is no Run" in cli("gate", "run-1", "--state-dir", server.state).err


def test_a_redirect_is_not_followed(offline, impostor):
    impostor.answers.append((307, "", {"Location": f"{impostor.url}/elsewhere"}))
    done = offline("gate", "run-1")
    assert (done.code, len(impostor.paths), "redirects to" in done.err) == (2, 1, True)


def test_an_https_address_is_never_spoken_to_in_the_clear(offline, impostor, monkeypatch):
    monkeypatch.setattr(impostor.RequestHandlerClass, "handle", lambda it: it.wfile.write(b"plain"))
    monkeypatch.setenv("ARTIFACTIZE_URL", impostor.url.replace("http", "https"))
    monkeypatch.setattr(impostor, "shutdown_request", lambda held: (held.recv(9999), held.close()))
    done = offline("gate", "run-1")
    assert (done.code, "SSL" in done.err) == (2, True)


@pytest.mark.parametrize(
    "answer",
    [
        (200, "<html>Sign in</html>", {}),
        (200, {}, {}),
        (200, GATE | {"status": "TEAL"}, {}),
        (200, GATE, {"Content-Length": 999}),
        (500, GATE, {}),
    ],
)
def test_an_answer_that_is_not_understood_exits_2(offline, impostor, answer):
    impostor.answers.append(answer)
    assert offline("gate", "run-1").code == 2


def test_a_wait_outlasts_a_restart(offline, impostor):
    impostor.answers += [
        (200, GATE | {"open": True, "pending": True}, {}),
        (502, "", {}),
        (503, {"code": "database_unavailable", "detail": "Later."}, {"Retry-After": 2}),
        (200, GATE, {}),
    ]
    done = offline("gate", "run-1", "--wait")
    assert (done.code, "Lost the server" in done.err) == (0, True)


def test_verify_submits_once_though_the_answer_is_lost(cli, checkout, monkeypatch):
    checkout.write({"index.artf": artf("app", {"check": command("true")})})
    read, lost = Client._read, []

    def losing(client, response):
        answer = read(client, response)
        if "run" in (answer or ()) and not lost:
            lost.append(answer["run"])
            raise TimeoutError
        return answer

    monkeypatch.setattr(Client, "_read", losing)
    assert cli("verify", "--all").code == 0
    with checkout.server.api() as api:
        runs = api.get(f"projects/{checkout.project}/runs").json()["items"]
    assert [each["run"] for each in runs] == lost


def test_a_wait_gives_up_on_a_server_that_stays_away(offline, impostor, monkeypatch):
    monkeypatch.setattr(waiting, "OUTAGE_SECONDS", 0)
    impostor.answers += [
        (200, GATE | {"open": True, "pending": True}, {}),
        (502, "", {}),
        (502, "", {}),
    ]
    done = offline("gate", "run-1", "--wait")
    assert (done.code, "Cannot reach" in done.err) == (2, True)
