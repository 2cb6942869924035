"""Every route of the OpenAPI document, so that a new one cannot skip a check."""

import re
from typing import NamedTuple

import pytest
from django.apps import apps
from django.test import Client

from runs.iterations.downloads import report_file
from runs.projects.actions import ensure_member, ensure_project, revoke_token
from runs.projects.models import Membership, Role, User
from runs.trees.packs import pack
from tests.support.api import Api, refused
from tests.support.engine import tar_of
from tests.support.iterations import CLEAN
from tests.support.specimens import api_names, template_of

ABSENT = {
    "project": "absent",
    "run": "run-000000000000",
    "request": "run-000000000000-1",
    "judged": "run-000000000000-1",
    "token": "987654321",
    "receipt": "987654321",
    "convergence": "conv-000000000000",
    "iteration": "iteration-000000000000",
}
OUTSIDE_PROJECTS = {"projects", "audits", "queue", "queue/done", "queue/next"}
PERSONAL = {"me", "me/tokens", "me/tokens/{token}", "me/profile"}
NOT_FOR_VIEWERS = ("/secrets", "/invitations")


class Route(NamedTuple):
    method: str
    template: str
    body: object

    @property
    def writes(self):
        return self.method != "GET" and not self.template.endswith(("/status", "audits"))

    def call(self, api, names):
        return api.call(self.method, self.template.format(**names), self.body)


@pytest.fixture
def names(things):
    return api_names(things)


@pytest.fixture
def routes(client, things, names):
    """Each with a valid body, since validation comes before the checks."""
    bodies = {
        "projects": {"name": "shop"},
        "runs": {"snapshot": names["snapshot"]},
        "status": {"snapshot": names["snapshot"]},
        "snapshots": tar_of({"new.txt": "New."}),
        "trees": pack([b""]),
        "blobs": pack([b"New."]),
        "join": {"pieces": []},
        "submit": {"verdict": "GREEN"},
        "revoke": {"reason": "It was wrong."},
        "close": {"name": "main"},
        "limits": {"claim_lapse_seconds": 1},
        "convergences": {"items": [], "model": "fake/x"},
        "dismiss": {"reason": "It is meant."},
        "iterations": {"snapshot": things.iteration.snapshot.digest},
        "import": report_file(things.iteration, "json").content,
        "shares": {},
        "audits": {"transcript": CLEAN},
        "waive": {"reason": "It is harmless."},
        "review": {"answers": [{"request": names["request"], "verdict": "GREEN"}]},
        "draft": {},
        "{name}": {"value": "hunter-three"},
        "{user}": {"role": "member"},
        "invitations": {},
        "tokens": {"project": "handbook"},
        "profile": {},
    }
    found = [
        Route(
            method.upper(),
            template_of(path),
            bodies[path.rpartition("/")[2]] if "requestBody" in operation else b"",
        )
        for path, operations in client.get("/api/v1/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
    ]
    assert len(found) > 20
    return found


def everything_but_tokens():
    models = [model for model in apps.get_models() if model.__name__ != "Token"]
    return {model: list(model.objects.order_by("pk").values()) for model in models}


def test_every_route_needs_a_usable_token(team, routes, names):
    unknown, revoked, deactivated = (
        Api(user, team.project) for user in (team.owner, team.maintainer, team.member)
    )
    unknown.secret = unknown.token.digest
    revoke_token(revoked.token)
    User.objects.filter(pk=team.member.pk).update(is_active=False)
    browser = Client()
    browser.force_login(team.owner)
    for route in routes:
        tokenless = browser.generic(route.method, "/api/v1/" + route.template.format(**names))
        for response in [
            tokenless,
            *(route.call(a, names) for a in (unknown, revoked, deactivated)),
        ]:
            refused(response, 401, "unauthenticated")
            assert response["WWW-Authenticate"] == "Bearer"


def test_to_those_outside_a_project_it_is_the_same_as_absent(team, routes, names):
    elsewhere = ensure_project("elsewhere")
    for user in (team.outsider, team.maintainer):
        ensure_member(elsewhere, user, Role.MAINTAINER)
    callers = [
        Api(team.outsider, elsewhere, can_sign=True),
        Api(team.maintainer, elsewhere, can_sign=True),
        Api(team.owner, elsewhere, can_sign=True),
        Api(team.colleague, team.project, can_sign=True),
    ]
    Membership.objects.filter(user=team.colleague).delete()
    before = everything_but_tokens()
    for api in callers:
        for route in routes:
            if route.template in OUTSIDE_PROJECTS | PERSONAL:
                assert (
                    route.writes
                    or route.template == "me"
                    or "handbook" not in route.call(api, names).text
                )
            else:
                hidden, absent = route.call(api, names), route.call(api, names | ABSENT)
                name = re.search(r"\{(\w+)\}", route.template)[1]
                refused(hidden, 404)
                assert hidden.text == absent.text.replace(ABSENT[name], names[name])
    assert everything_but_tokens() == before


@pytest.mark.parametrize(
    ("person", "ceiling"),
    [("viewer", Role.MAINTAINER), ("member", Role.VIEWER), ("owner", Role.VIEWER)],
)
def test_a_viewer_reads_everything_and_writes_nothing(team, routes, names, person, ceiling):
    project = None if person == "owner" else team.project
    api = Api(getattr(team, person), project, role=ceiling, can_sign=True)
    before = everything_but_tokens()
    for route in routes:
        if route.template not in PERSONAL:
            closed = route.writes or route.template.endswith(NOT_FOR_VIEWERS)
            assert route.call(api, names).status_code == (403 if closed else 200), route
    assert everything_but_tokens() == before


def test_some_writes_are_for_maintainers(team, things, routes, names):
    deeds = "revoke|limits|cancel|close|dismiss|restore|pin|baseline|secrets|members|invitations"
    reserved = [r for r in routes if r.writes and re.search(deeds, r.template)]
    running = {"convergence": things.open_convergence.pk, "iteration": things.open_iteration.pk}
    members = (
        Api(team.colleague, team.project, can_sign=True),
        Api(team.owner, team.project, role=Role.MEMBER, can_sign=True),
    )
    maintainer = Api(team.maintainer, team.project, can_sign=True)
    assert len(reserved) == 16
    apps.get_model("runs.Worker").objects.all().delete()  # Nobody to wait for.
    for route in reserved:
        named = names | running if route.template.endswith("cancel") else names
        for api in members:
            refused(route.call(api, named), 403, "forbidden")
        assert route.call(maintainer, named).status_code < 300, route


def test_no_route_is_left_out_of_the_document():
    from artifactize.api import api

    operations = [
        operation
        for _, router in api._routers
        for view in router.path_operations.values()
        for operation in view.operations
    ]
    assert operations
    assert all(operation.include_in_schema for operation in operations)
