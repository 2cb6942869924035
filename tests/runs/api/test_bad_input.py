"""Particular bad input, and what its sender is told. test_schema.py tries every route."""

import pytest

from runs.models import Run
from tests.support.api import Api, answered, refused
from tests.support.declarations import artf, command, signoff

NUMBERS_AND_TEXT = {"properties": {"score": {"type": "number"}, "note": {"type": "string"}}}
FILES = {
    "index.artf": artf("guide", {"a": command("true"), "b": signoff(pass_schema=NUMBERS_AND_TEXT)})
}


def assert_handled(response, sent):
    assert response.status_code < 500, sent[:200]
    if response.status_code >= 400:
        assert response.json().keys() >= {"code", "detail"}, sent[:200]
    elif response["Content-Type"] == "application/json":
        answered(response)


@pytest.fixture
def api(team):
    return Api(team.maintainer, team.project, can_sign=True)


def test_odd_result_fields_never_spoil_a_receipt(api, engine):
    request = api.verify(engine, FILES)["requests"][1]
    answered(api.post(f"requests/{request['id']}/claim"))
    for fields in ['"score": NaN', '"score": -Infinity', '"score": 1e999', r'"note": "\ud800"']:
        body = f'{{"verdict": "GREEN", "fields": {{{fields}}}}}'.encode()
        refused(api.post(f"requests/{request['id']}/submit", body), 400, "malformed")
    fields = {"score": 10**40, "note": "a\0b 커피"}
    answered(api.sign(request, "GREEN", fields=fields))
    assert answered(api.get("./receipts"))["items"][0]["fields"] == fields


@pytest.mark.parametrize("text", [r"a\u0000b", r"\ud800", r"\u001b[2J \U0001F600"])
def test_odd_text_anywhere_in_a_declaration(api, engine, text):
    schema = {"properties": {"ODD": {"const": "ODD", "title": "ODD"}}}
    for declared in [
        command("true", title="ODD"),
        command("true", mutex=["ODD"]),
        command("true", payload={"instruction": "ODD", "ODD": ["ODD"]}),
        command("ODD"),
        command("true", "ODD"),
        command("true", "{guide}/ODD"),
        command("true", profile={"cwd": "ODD"}),
        command("true", profile={"env": {"ODD": "ODD"}}),
        signoff(title="ODD"),
        signoff(pass_schema=schema),
    ]:
        declaration = artf("guide", {"a": declared}).replace("ODD", text)
        response = api.submit({"index.artf": declaration})
        assert_handled(response, declaration)
        if response.status_code == 200:
            engine.settle()
            answered(api.get(f"requests/{response.json()['requests'][0]['id']}"))
    answered(api.get("./receipts"))


def test_a_broken_declaration_names_its_place_and_starts_no_run(api):
    response = api.submit({"guide/index.artf": 'name = "guide"\nbasiss = true\n'})
    assert "guide/index.artf:2" in refused(response, 422, "invalid_declarations")
    assert response.json()["problems"][0]["key"] == "basiss"
    assert not Run.objects.exists()


@pytest.mark.parametrize("field", ["forse", "path", "body"])
def test_an_unknown_option_is_named(api, field):
    assert refused(api.submit(FILES, **{field: True}), 422).startswith(f"{field}: ")


def test_a_parameter_out_of_range_is_named(api):
    assert refused(api.get("./runs?limit=0"), 422).startswith("limit: ")


def test_a_body_with_a_byte_order_mark_is_read(api):
    body = '{"claim_lapse_seconds": 5}'.encode("utf-8-sig")
    assert answered(api.call("PATCH", "./limits", body))["claim_lapse_seconds"] == 5


def test_a_query_with_too_many_parameters(api):
    refused(api.get("./runs?" + "limit=1&" * 6000), 400, "malformed")


@pytest.mark.parametrize("path", ["", "nothing", "projects/", "../v2/me"])
def test_an_unknown_route(api, path):
    refused(api.get(path), 404, "not_found")


def test_a_wrong_method_names_the_right_ones(api):
    response = api.call("DELETE", "./limits")
    assert "PATCH" in refused(response, 405, "method_not_allowed")
    assert set(response["Allow"].split(", ")) == {"GET", "PATCH"}
