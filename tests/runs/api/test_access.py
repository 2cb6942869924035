"""Every route of the OpenAPI document, so that a new one cannot skip a check."""

import re
from itertools import cycle

import pytest
from django.apps import apps
from django.test import Client

from artifactize.api import api as root
from runs.models import Worker
from runs.projects.actions import ensure_member, ensure_project, revoke_token
from runs.projects.models import Membership, Role, User
from tests.support.api import Api, refused
from tests.support.routes import API_ROLES, api_routes, openapi_document
from tests.support.specimens import api_names, undone

ABSENT = {
    "project": "absent",
    "run": "run-000000000000",
    "request": "run-000000000000-1",
    "judged": "run-000000000000-1",
    "receipt": "987654321",
    "convergence": "conv-000000000000",
    "iteration": "iteration-000000000000",
}
IN_A_PROJECT = ("viewer", "member", "maintainer")


@pytest.fixture
def names(things):
    return api_names(things)


@pytest.fixture
def routes(things, settings):
    settings.ALLOWED_TARGETS = "127.0.0.1"
    found = api_routes(openapi_document(), things)
    assert set(map(repr, found)) == set(API_ROLES), "Say who may use it in tests/support/routes.py."
    return found


def everything_but_tokens():
    # The worker that made the specimens gives its Allotment back in its own time.
    models = [model for model in apps.get_models() if model.__name__ not in ("Token", "Allotment")]
    return {model: list(model.objects.order_by("pk").values()) for model in models}


def test_every_route_needs_a_usable_token_and_hides_projects_from_outsiders(team, routes, names):
    unknown, revoked, deactivated = (
        Api(user, team.project) for user in (team.owner, team.maintainer, team.member)
    )
    unknown.secret = unknown.token.digest
    revoke_token(revoked.token)
    User.objects.filter(pk=team.member.pk).update(is_active=False)
    browser = Client()
    browser.force_login(team.owner)
    for route, unusable in zip(routes, cycle([unknown, revoked, deactivated])):
        tokenless = browser.generic(route.method, "/api/v1/" + route.template.format(**names))
        with undone():  # Or it would soon be throttled.
            for response in (tokenless, route.call(unusable, names)):
                refused(response, 401, "unauthenticated")
                assert response["WWW-Authenticate"] == "Bearer"

    elsewhere = ensure_project("elsewhere")
    for user in (team.outsider, team.maintainer):
        ensure_member(elsewhere, user, Role.MAINTAINER)
    outsiders = [
        Api(team.outsider, elsewhere, can_sign=True),
        Api(team.maintainer, elsewhere, can_sign=True),
        Api(team.owner, elsewhere, can_sign=True),
        Api(team.colleague, team.project, can_sign=True),
    ]
    Membership.objects.filter(user=team.colleague).delete()
    before = everything_but_tokens()
    for route in routes:
        if route.role in IN_A_PROJECT:
            name = re.search(r"\{(\w+)\}", route.template)[1]
            absent = route.call(outsiders[0], names | ABSENT)
            for hidden in (route.call(api, names) for api in outsiders):
                refused(hidden, 404)
                assert hidden.text == absent.text.replace(ABSENT[name], names[name])
        elif route.role != "self":
            assert not any("handbook" in route.call(api, names).text for api in outsiders), route
    assert everything_but_tokens() == before


def test_each_route_is_for_its_role_and_those_above(team, things, routes, names):
    viewers = [
        Api(team.viewer, team.project, can_sign=True),
        Api(team.member, team.project, role=Role.VIEWER, can_sign=True),
        Api(team.owner, None, role=Role.VIEWER, can_sign=True),
    ]
    members = [
        Api(team.colleague, team.project, can_sign=True),
        Api(team.owner, team.project, role=Role.MEMBER, can_sign=True),
    ]
    maintainers = [Api(team.maintainer, team.project, can_sign=True)]
    refused_and_allowed = {
        "anyone": ([], viewers[0]),
        "viewer": ([], viewers[0]),
        "member": (viewers, members[0]),
        "any member": (viewers, members[0]),
        "maintainer": (viewers + members, maintainers[0]),
        "admin": (viewers + members + maintainers, Api(team.owner, None)),
    }
    running = {"convergence": things.open_convergence.pk, "iteration": things.open_iteration.pk}
    Worker.objects.all().delete()  # Nobody to wait for.
    before = everything_but_tokens()
    for route in (each for each in routes if each.role != "self"):
        named = names | running if route.template.endswith("cancel") else names
        lower, allowed = refused_and_allowed[route.role]
        for api in lower:
            assert route.call(api, named).status_code == 403, route
        if allowed is viewers[0]:
            assert route.call(allowed, named).status_code == 200, route
        else:
            with undone():  # A refusal for another cause, too, is past the check.
                assert route.call(allowed, named).status_code in (200, 204, 409, 422), route
    assert everything_but_tokens() == before


def test_no_route_is_left_out_of_the_document():
    operations = [
        operation
        for _, router in root._routers
        for view in router.path_operations.values()
        for operation in view.operations
    ]
    assert operations
    assert all(operation.include_in_schema for operation in operations)
