"""Whatever is sent to any route, the answer is no 500, and is as the OpenAPI document says.

FUZZ_EXAMPLES=100 searches further, and FUZZ_SEED elsewhere.
"""

import json
import os
import re

import hypothesis
import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.errors import FailureGroup
from schemathesis.specs.openapi import checks

from runs.models import Worker
from runs.outbound import sending
from runs.relay import relay
from tests.support.api import Api, answered
from tests.support.routes import api_routes, openapi_document
from tests.support.specimens import api_names, undone

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))
QUICK = "FUZZ_EXAMPLES" not in os.environ
SEED = int(os.environ.get("FUZZ_SEED", 1))
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# What breaks parsers and databases, and a short search would not come upon.
ODD_VALUES = [
    *("null", "-1", "9" * 30, '""', "[null]", json.dumps("x" * 20_000)),
    *(r'"a\u0000b"', r'["a\u0000b"]', r'{"a\u0000b": 1}', "[" * 400 + "]" * 400),
]
UNREADABLE = [b"", b"{", b"\xff\xfe\xfd", b"null", b"[]", b"7", b"name=shop"]
UNREADABLE += [b'{"a": %b}' % v for v in (b"9" * 5000, b"1e999", b"NaN", rb'"\ud800"', b"[" * 5000)]
ODD_PARAMETERS = ["-1", "9" * 30, "9" * 5000, "nan", "%00", "%ED%A0%80", "%0A", "x" * 5000]


@pytest.fixture
def document():
    return openapi_document()


@pytest.fixture
def api(team, things, settings, monkeypatch):
    """It may do everything. No wait is waited out, and no made-up URL is ever contacted."""
    settings.ALLOWED_TARGETS = "127.0.0.1"
    monkeypatch.setattr(sending, "_exchange", lambda *_: pytest.fail("A route sent a request."))
    monkeypatch.setattr(relay, "closing", True)
    Worker.objects.all().delete()
    owner = Api(team.owner, None, can_sign=True)
    answered(owner.post(f"requests/{things.signoff.pk}/claim"))
    return owner


@pytest.fixture
def application():
    """As with Django's test client, a request leaves the connection and its transaction open."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield WSGIHandler()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def placeholders(text):
    return re.findall(r"\{(\w+)\}", text)


@pytest.mark.slow
def test_schemathesis_finds_nothing(api, things, document, application):
    schema, real = schemathesis.openapi.from_dict(document), api_names(things)
    schema.app = application
    statuses, failures = set(), {}

    def check(case):
        with undone():
            response = case.call(headers={"Authorization": f"Bearer {api.secret}"})
        statuses.add(response.status_code)
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as failure:
            failures.setdefault(case.operation.label, failure.message)

    for route in api_routes(document, things):
        operation = schema[route.path][route.method]
        values = (real[name] for name in placeholders(route.template))
        place = dict(zip(placeholders(route.path), values, strict=True))
        valid = {"body": route.body} if "requestBody" in route.operation else {}
        check(operation.Case(path_parameters=place, **valid))
        inputs = {each["name"] for each in route.operation["parameters"]} - place.keys()
        if isinstance(route.body, dict) or inputs - ({"limit", "offset"} if QUICK else set()):
            fuzz(operation, place, route.body, check)
    assert not failures, "\n".join(f"{route}\n{text}" for route, text in failures.items())
    assert statuses >= {200, 204, 404, 409, 422}


def fuzz(operation, place, valid_body, check):
    modes = (operation.as_strategy(mode, path_parameters=place) for mode in GenerationMode)

    @hypothesis.seed(SEED)
    @hypothesis.settings(
        max_examples=EXAMPLES,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(hypothesis.strategies.one_of(*modes), hypothesis.strategies.booleans())
    def search(case, names_real_things):
        # A made-up Snapshot or model is refused before anything else is looked at.
        if names_real_things and isinstance(case.body, dict) and isinstance(valid_body, dict):
            case.body = case.body | valid_body
        check(case)

    search()


def test_odd_values_in_every_field_and_parameter(api, things, document):
    real, tried = api_names(things), set()

    def check(route, address, body):
        with undone():
            response = api.call(route.method, address, body)
        assert response.status_code < 500, f"{route.method} {address[:200]} {body!s:.200}"
        if response.status_code >= 400:
            assert response.json().keys() >= {"code", "detail"}, address[:200]
        return response

    def is_new(*what):
        return what not in tried and not tried.add(what)

    for route in api_routes(document, things):
        address = route.template.format(**real)
        for name in placeholders(route.template):
            if is_new(route.template.partition(f"{{{name}}}")[0]):
                for value in ODD_PARAMETERS:
                    check(route, route.template.format(**real | {name: value}), route.body)
        for parameter in route.operation["parameters"]:
            name = parameter["name"]
            is_shared = name in ("limit", "offset", "wait")
            if parameter["in"] == "query" and is_new(name, is_shared or route.path):
                for value in ODD_PARAMETERS:
                    check(route, f"{address}?{name}={value}", route.body)
        if isinstance(route.body, dict):
            content = route.operation["requestBody"]["content"]["application/json"]
            shape = content["schema"]["$ref"].rpartition("/")[2]
            for body in UNREADABLE if is_new("unreadable") else [b"[]"]:
                assert check(route, address, body).json()["code"] in ("malformed", "invalid"), body
            fields = document["components"]["schemas"][shape]["properties"]
            for field in fields if is_new("body", shape) else ():
                for value in ODD_VALUES:
                    body = json.dumps(route.body | {field: "ODD"}).replace('"ODD"', value)
                    check(route, address, body.encode())
