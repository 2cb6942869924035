"""Every page and WebSocket of the site is walked, so a new one cannot skip its access check."""

import re

from django.test import Client
from django.urls import get_resolver

from artifactize.asgi import sockets
from runs.models import Claim, Lane, Revocation
from tests.runs.views.pages import client_of
from tests.runs.views.test_live import is_accepted
from tests.support.routes import PAGE_ROLES, SOCKETS, page_routes, url_patterns
from tests.support.specimens import api_names, page_address

UNKNOWN = "Say who may use it in tests/support/routes.py."


def visitors(team):
    return Client(), client_of(team.outsider), client_of(team.viewer)


def answers(client, address):
    """By method, for those that it takes."""
    data = {"lane": "main", "reason": "Wrong.", "button": "submit", "verdict": "GREEN"}
    responses = {"GET": client.get(address), "POST": client.post(address, data)}
    allowed = {method: each for method, each in responses.items() if each.status_code != 405}
    assert allowed, address
    return allowed.items()


def test_every_page_and_socket_as_an_anonymous_visitor_an_outsider_and_a_viewer(team, things):
    anonymous, outsider, viewer = visitors(team)
    routes = page_routes(get_resolver())
    assert {name for name, _ in routes} == set(PAGE_ROLES), UNKNOWN
    for name, route in routes:
        role, address = PAGE_ROLES[name], page_address(things, route)
        if role == "public":  # Those behind a link get a wrong one.
            for client in (anonymous, outsider, viewer):
                response = client.get(address)
                assert response.status_code < 500, address
                assert "handbook" not in response.text, address
            continue
        for _, response in answers(anonymous, address):
            assert response.url.partition("?")[0] == "/login", address
        for _, response in answers(outsider, address):
            if role == "personal":
                assert "handbook" not in response.text, address
            else:
                assert response.status_code == 404, address
        for method, response in answers(viewer, address):
            may_read = role == "viewer" and method == "GET"
            expected = {"personal": (200, 302, 403), "own": (404,)}.get(role)
            assert response.status_code in (expected or [200 if may_read else 403]), address
    assert Lane.objects.open().exists()
    assert not Claim.objects.exists()
    assert not Revocation.objects.exists()

    assert [str(route.pattern) for route in sockets.routes] == list(SOCKETS), UNKNOWN
    for template, role in SOCKETS.values():
        address = template.format(**api_names(things))
        heard = [is_accepted(client, address) for client in (anonymous, outsider, viewer)]
        assert heard == [False, role == "anyone", role != "nobody"], address


def test_every_address_of_the_admin_sends_all_but_admins_away(team):
    patterns = [each for each, _ in url_patterns(get_resolver()) if each.startswith("admin/")]
    assert len(patterns) > 200
    clients = visitors(team)
    for number, pattern in enumerate(patterns):
        pattern = re.sub(r"\(\?P<app_label>[^)]*\)", "runs", pattern)
        address = "/" + re.sub(r"\(\?P<[^)]*\)|<[^>]*>", "1", pattern).replace("^", "").strip("$")
        # The admin knows nothing of Projects, so the outsider and the viewer take turns.
        for client in (clients[0], clients[1 + number % 2]):
            response = client.get(address)
            if address == "/admin/login/" and client is not clients[0]:
                assert response.status_code == 403
            else:
                assert "login" in response.url or address == "/admin/logout/", address
