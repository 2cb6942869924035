"""Every route of the site is walked, so a new one cannot skip its access check."""

import pytest
from django.urls import get_resolver

from runs.models import Claim, Lane, Revocation
from tests.runs.views.pages import client_of
from tests.support.specimens import page_addresses, private_routes


@pytest.fixture
def addresses(things):
    return page_addresses(things, private_routes(get_resolver()))


def answers(client, address):
    data = {"lane": "main", "reason": "Wrong.", "button": "submit", "verdict": "GREEN"}
    responses = [client.get(address), client.post(address, data)]
    allowed = [response for response in responses if response.status_code != 405]
    assert allowed
    return allowed


def test_an_anonymous_visitor_is_sent_to_log_in(addresses, client):
    for address in addresses:
        for response in answers(client, address):
            assert response.url.partition("?")[0] == "/login", address


def test_an_outsider_finds_nothing(addresses, team):
    client = client_of(team.outsider)
    for address, names_something in addresses.items():
        for response in answers(client, address):
            if names_something:
                assert response.status_code == 404, address
            else:
                assert "handbook" not in response.text


def test_a_viewer_sees_everything_and_can_do_nothing(addresses, team):
    client = client_of(team.viewer)
    for address in filter(addresses.get, addresses):
        for response in answers(client, address):
            expected = 200 if response.request["REQUEST_METHOD"] == "GET" else 403
            assert response.status_code == (404 if "/account/" in address else expected), address
    assert Lane.objects.open().exists()
    assert not Claim.objects.exists()
    assert not Revocation.objects.exists()
