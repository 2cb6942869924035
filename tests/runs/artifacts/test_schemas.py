import pytest

from runs.artifacts.schemas import result_errors, with_constants
from tests.runs.artifacts.projects import agent, artf, human, plan_of, problems_of

TEXT = {"type": "string", "minLength": 1}
FINDING = {
    "type": "object",
    "properties": {"where": TEXT, "source": {"const": "person"}},
    "required": ["where"],
}
FORM = {
    "properties": {
        "approved": {"const": True},
        "comment": TEXT,
        "score": {"type": "integer", "maximum": 5, "title": "Score"},
        "risk": {"enum": ["low", "high"]},
        "notes": {"type": "array", "items": TEXT},
        "findings": {"type": "array", "items": FINDING, "maxItems": 3},
    },
    "required": ["approved", "comment"],
}


def project(declared, schema):
    return {"index.artf": artf("a", evals={"e": declared | {"pass_schema": schema}})}


def test_a_valid_result_has_no_errors():
    assert result_errors(FORM, {"approved": True, "comment": "Good", "score": 5}) == {}


def test_each_error_is_filed_under_its_field():
    fields = {"approved": False, "coment": "", "score": 6, "findings": [{"where": "x"}, {}]}
    assert result_errors(FORM, fields) == {
        "approved": "True was expected.",
        "coment": 'There is no such field. Did you mean "comment"?',
        "comment": "This field is required.",
        "score": "6 is greater than the maximum of 5.",
        "findings": "findings[1]: 'where' is a required property.",
    }


def test_an_error_of_the_whole_result_has_no_field():
    assert list(result_errors({"minProperties": 1}, {})) == [""]


def test_without_a_schema_there_are_no_fields():
    assert result_errors(None, {}) == {}
    assert list(result_errors(None, {"note": ""})) == ["note"]


def test_a_reference_to_the_whole_schema_keeps_all_its_rules():
    schema = {"properties": {"id": TEXT, "next": {"$ref": "#"}}, "required": ["id"]}
    assert list(result_errors(schema, {"id": "a", "next": {}})) == ["next"]


@pytest.mark.parametrize("target", ["#/properties/x", "file"])
def test_a_reference_is_neither_fetched_nor_followed_for_ever(target, tmp_path):
    (tmp_path / "any.json").write_text("{}")
    reference = (tmp_path / "any.json").as_uri() if target == "file" else target
    assert "$ref" in result_errors({"properties": {"x": {"$ref": reference}}}, {"x": 1})[""]


def test_constants_are_filled_in_and_never_replaced():
    assert with_constants(FORM, {"findings": [{"where": "x"}]}) == {
        "approved": True,
        "findings": [{"where": "x", "source": "person"}],
    }
    assert with_constants(FORM, {"approved": False}) == {"approved": False}


def test_a_signoff_may_use_every_kind_of_form_field():
    assert plan_of(project(human(), FORM)).evals["a/e"].pass_schema == FORM


@pytest.mark.parametrize(
    ("schema", "key"),
    [
        ({"type": "array"}, "type"),
        ({"additionalProperties": True}, "additionalProperties"),
        ({"anyOf": [{}]}, "anyOf"),
        ({"required": ["x"]}, "required[0]"),
        ({"properties": []}, "properties"),
        ({"properties": {"verdict": TEXT}}, "properties.verdict"),
        ({"properties": {"x": {"type": "text"}}}, "properties.x.type"),
        ({"properties": {"x": {"pattern": "("}}}, "properties.x.pattern"),
        ({"properties": {"x": {"pattern": "^(?!R0)R"}}}, "properties.x.pattern"),
        ({"properties": {"x": {"patternProperties": {}}}}, "properties.x.patternProperties"),
        ({"properties": {"x": {"$schema": "draft-03"}}}, "properties.x.$schema"),
        ({"properties": {"x": {"$ref": "other.json"}}}, "properties.x.$ref"),
        ({"properties": {"x": {"$ref": "#/$defs/gone"}}}, "properties.x.$ref"),
        ({"properties": {"x": {"$ref": "#/title"}}, "title": "t"}, "properties.x.$ref"),
    ],
)
def test_a_schema_must_describe_one_flat_result(schema, key):
    [problem] = problems_of(project(agent(), schema))
    assert problem.key == f"evals.e.pass_schema.{key}"


@pytest.mark.parametrize(
    ("field", "key"),
    [
        (TEXT | {"pattern": "^R"}, "x.pattern"),
        (FINDING, "x"),
        ({"type": ["string", "null"]}, "x"),
        ({"enum": [1, 2]}, "x.enum"),
        ({"type": "array"}, "x.items"),
        ({"type": "array", "items": {"type": "object", **FORM}}, "x.items.properties.notes"),
    ],
)
def test_a_model_may_be_asked_what_no_form_can_show(field, key):
    schema = {"properties": {"x": field}}
    assert plan_of(project(agent(), schema)).evals["a/e"].pass_schema == schema
    assert problems_of(project(human(), schema))[0].key == f"evals.e.pass_schema.properties.{key}"
