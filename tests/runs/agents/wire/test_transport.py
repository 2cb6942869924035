import asyncio
import gzip
import logging
import socket
from contextlib import aclosing

import pytest

from runs.agents.conversation import Model, Wire
from runs.agents.wire.transport import MAX_RESPONSE_BYTES, Clients
from runs.states import ErrorCode
from tests.support.conversations import Notebook, outcome_of, talk
from tests.support.models import KEY, FakeProvider, http_error, raw, stalls, verdict


def test_a_redirect_is_not_followed():
    with FakeProvider([verdict("GREEN")]) as elsewhere:
        location = {"location": f"{elsewhere.base_url()}/responses"}
        with FakeProvider([http_error(307, headers=location)]) as provider:
            assert "Redirects are not followed" in talk(provider.model()).message

    assert elsewhere.requests == []


@pytest.mark.parametrize("protocol", Wire)
@pytest.mark.parametrize("key", ["sk-wrong-0123456789", "wrong", "sk-wrong\n", "sk-wrong-é"])
def test_a_bad_key_is_repeated_nowhere(protocol, key, caplog):
    caplog.set_level(logging.DEBUG)
    witness = Notebook()
    with FakeProvider([verdict("GREEN")]) as provider:
        failure = talk(provider.model(protocol, key=key), witness=witness)

    assert failure.code is ErrorCode.AUTHENTICATION
    assert "wrong" not in f"{failure.message} {witness} {caplog.text}"


def test_a_server_that_needs_no_key_is_sent_none():
    with FakeProvider([verdict("GREEN")], key=None) as provider:
        talk(provider.model(Wire.CHAT))

    assert "authorization" not in provider.requests[0].headers


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/"])
def test_the_anthropic_base_url_may_end_in_v1(ending):
    with FakeProvider([verdict("GREEN")]) as provider:
        model = provider.model(Wire.ANTHROPIC, base_url=provider.base_url(Wire.ANTHROPIC) + ending)
        assert talk(model) == {"verdict": "GREEN"}


@pytest.mark.parametrize("base_url", ["", "localhost:11434", "ftp://127.0.0.1", "http://[::1"])
def test_a_base_url_that_is_no_address_is_named(base_url):
    assert "base URL of acme" in talk(Model("acme", Wire.CHAT, base_url, "m", KEY)).message


def test_a_server_that_cannot_be_reached_costs_nothing():
    witness = Notebook()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        base_url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        failure = talk(Model("acme", Wire.CHAT, base_url, "m"), witness=witness)

    assert (failure.code, witness.permits, witness.charges) == (ErrorCode.TRANSIENT, 3, [])


def test_a_proxy_is_used_for_all_but_localhost(monkeypatch):
    with FakeProvider([verdict("GREEN")]) as proxy, socket.socket() as deaf:
        deaf.bind(("127.0.0.2", 0))
        base_url = f"http://127.0.0.2:{deaf.getsockname()[1]}/v1"
        monkeypatch.setenv("http_proxy", proxy.base_url(Wire.ANTHROPIC))
        monkeypatch.setenv("no_proxy", "")
        assert f"There is no {base_url}/" in talk(proxy.model(base_url=base_url)).message
        assert talk(proxy.model()) == {"verdict": "GREEN"}


def test_a_body_that_ends_early_is_asked_for_again():
    torn = verdict("GREEN").but(headers={"content-length": "99999", "connection": "close"})
    with FakeProvider([torn, verdict("RED")]) as provider:
        assert talk(provider.model()) == {"verdict": "RED"}


def test_a_huge_body_is_not_read():
    with FakeProvider([raw(b" " * (MAX_RESPONSE_BYTES + 1))]) as provider:
        assert "larger than 8 MiB" in talk(provider.model()).message


def test_a_compressed_body_is_not_expanded():
    step = raw(gzip.compress(b"{}")).but(headers={"content-encoding": "gzip"})
    with FakeProvider([step]) as provider:
        assert "cannot be read as JSON" in talk(provider.model()).message


def test_a_connection_serves_the_next_conversation_unless_its_call_was_dropped():
    async def three_conversations():
        async with aclosing(Clients()) as clients:
            await outcome_of(provider.model(), clients=clients)
            stalled = asyncio.create_task(outcome_of(provider.model(), clients=clients))
            _, request = await asyncio.to_thread(provider.wait_for_requests, 2)
            stalled.cancel()
            assert await asyncio.to_thread(request.wait_for_hang_up)
            return await outcome_of(provider.model(), clients=clients)

    with FakeProvider([verdict("GREEN"), stalls(), verdict("RED")]) as provider:
        assert asyncio.run(three_conversations()) == {"verdict": "RED"}

    first, second, third = (request.client_port for request in provider.requests)
    assert first == second != third
