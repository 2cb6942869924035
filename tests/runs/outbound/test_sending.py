import socket

import pytest

from runs.outbound import sending
from runs.outbound.sending import LARGEST_REPLY, Unreached, send
from tests.support.receivers import Receiver


@pytest.fixture(autouse=True)
def loopback_allowed(settings):
    settings.ALLOWED_TARGETS = "127.0.0.1"


def test_a_reply_is_cut_and_a_redirect_is_not_followed():
    with Receiver() as elsewhere, Receiver() as receiver:
        receiver.replies += [(307, {"Location": elsewhere.url}, b""), (200, {}, b"x" * 70_000)]
        assert send("POST", receiver.url, {}, b"{}").status == 307
        assert send("POST", receiver.url, {}, b"{}").body == b"x" * LARGEST_REPLY
    assert not elsewhere.received


def test_a_name_is_checked_by_what_it_stands_for_at_each_connection(settings, monkeypatch):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: look_up("127.0.0.1", *a, **k))
    with Receiver() as receiver:
        url = receiver.url.replace("127.0.0.1", "hooks.test")
        settings.ALLOWED_TARGETS = ""
        with pytest.raises(Unreached, match=r"hooks\.test is not at a public address"):
            send("POST", url, {}, b"{}")
        assert not receiver.received
        settings.ALLOWED_TARGETS = "hooks.test"
        assert send("POST", url, {}, b"{}").is_success


def test_only_an_admins_own_setting_names_a_proxy(settings, monkeypatch):
    with Receiver() as proxy, Receiver() as receiver:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        send("POST", receiver.url, {}, b"direct")
        settings.OUTBOUND_PROXY = proxy.url.removesuffix("/hook")
        send("POST", receiver.url, {}, b"proxied")
    assert [each.body for each in receiver.received + proxy.received] == [b"direct", b"proxied"]


def test_a_silent_host_and_a_closed_port_are_told_apart(monkeypatch):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Unreached, match="took no connection"):
            send("POST", url, {}, b"{}")
        silent.listen()
        monkeypatch.setattr(sending, "SECONDS", 0.05)
        with pytest.raises(Unreached, match="No reply came"):
            send("POST", url, {}, b"{}")
