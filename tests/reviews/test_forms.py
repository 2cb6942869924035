"""From what is typed, through the form, to fields that fit the schema."""

import pytest
from django.http import QueryDict
from django.utils.http import urlencode
from hypothesis import given, settings
from hypothesis import strategies as st

from reviews.forms.signoff import Item, SignoffForm
from runs.artifacts.forms import form_faults
from runs.artifacts.schemas import result_errors

quickly = settings(max_examples=60, derandomize=True, database=None, deadline=None)
NAMES = st.sampled_from(["items", "a b", "점수", "comment", "0", "<b>"])
LINES = st.text("ab <&é", min_size=1, max_size=6).map(lambda text: f"x{text}x")
FINDINGS = {
    "type": "array",
    "minItems": 2,
    "maxItems": 3,
    "items": {"type": "object", "properties": {"line": {"type": "integer"}}, "required": ["line"]},
}


def form_for(schema, typed, button="submit"):
    data = QueryDict(urlencode({"button": button, "verdict": "GREEN", **typed}, doseq=True))
    return SignoffForm({"pass_schema": schema, "fail_schema": None}, data, [Item("it", "", None)])


def only(field, required=True):
    return {"properties": {"answer": field}, "required": ["answer"] if required else []}


# Each case is a schema, a value that fits it, and what a person types, by the end of its name.
def typed_as(schema, values, typing=str):
    return values.map(lambda value: (schema, value, {"": typing(value)}))


CHOICES = ["", "low", "two\nlines"]
SCALARS = st.one_of(
    typed_as({"type": "string", "minLength": 3, "maxLength": 8}, LINES),
    typed_as({"type": "string"}, LINES.map("{0}\n{0}".format), lambda s: s.replace("\n", "\r\n")),
    typed_as({"type": "integer", "minimum": -5}, st.integers(-5, 10**20)),
    typed_as({"type": "number", "exclusiveMaximum": 10}, st.floats(-1e6, 9.5)),
    typed_as({"type": "boolean"}, st.booleans(), [True, False].index),
    typed_as({"enum": CHOICES}, st.sampled_from(CHOICES), CHOICES.index),
    st.just(({"const": 7}, 7, {})),
)
LISTS = st.one_of(
    typed_as(
        {"type": "array", "items": {"type": "string"}}, st.lists(LINES, min_size=1), "\r\n".join
    ),
    typed_as(
        {"type": "array", "items": {"enum": CHOICES}},
        st.lists(st.sampled_from(CHOICES), min_size=1, unique=True),
        lambda chosen: list(map(CHOICES.index, chosen)),
    ),
)


@st.composite
def objects(draw, cases):
    schema, value, typed = {"type": "object", "properties": {}, "required": []}, {}, {}
    for slot, (name, case) in enumerate(draw(st.dictionaries(NAMES, cases, max_size=4)).items()):
        schema["properties"][name], part, inputs = case
        presence = draw(st.sampled_from(["required", "given", "left empty"]))
        if presence == "required":
            schema["required"].append(name)
        if presence != "left empty" or not inputs:
            value[name] = part
            typed |= {f"-{slot}{end}": text for end, text in inputs.items()}
    return schema, value, typed


@st.composite
def tables(draw):
    schema, value, typed = draw(objects(SCALARS).filter(lambda case: case[2]))
    rows = draw(st.sets(st.integers(0, 3), min_size=1))
    inputs = {f"-{row}{end}": text for row in rows for end, text in typed.items()}
    return {"type": "array", "items": schema}, [value] * len(rows), inputs | {"-rows": 4}


RESULTS = objects(SCALARS | LISTS | tables())


@quickly
@given(RESULTS)
def test_what_is_typed_becomes_the_value_that_was_meant(case):
    schema, value, typed = case
    assert not list(form_faults(schema))
    answers = form_for(schema, {f"green{end}": text for end, text in typed.items()}).answers()
    assert answers["it"].fields == value
    assert not result_errors(schema, value)


@quickly
@given(RESULTS, st.data())
def test_whatever_is_typed_the_form_accepts_only_what_fits(case, data):
    schema, _, typed = case
    odd = st.sampled_from(["", " ", "-9", "1.5", "nan", "1e999", "²", "\0", "9" * 5000, "x"])
    typed = {f"green{end}": data.draw(st.just(text) | odd) for end, text in typed.items()}
    answers = form_for(schema, typed).answers()
    assert answers is None or not result_errors(schema, answers["it"].fields)


def test_a_required_list_may_be_empty_unless_the_schema_says_otherwise():
    lines = {"type": "array", "items": {"type": "string"}}
    assert form_for(only(lines), {}).answers()["it"].fields == {"answer": []}
    assert form_for(only(lines | {"minItems": 1}), {}).answers() is None


def test_a_decimal_step_is_exact():
    tenths = only({"type": "number", "multipleOf": 0.1})
    assert form_for(tenths, {"green-0": "0.3"}).answers()["it"].fields == {"answer": 0.3}
    assert form_for(tenths, {"green-0": "0.35"}).answers() is None


def test_a_yes_or_no_has_no_default():
    assert form_for(only({"type": "boolean"}), {}).answers() is None


@pytest.mark.parametrize("required", [True, False])
def test_too_few_rows_are_refused(required):
    form = form_for(only(FINDINGS, required), {"green-0-0-0": "4"})
    assert form.answers() is None
    assert form.results["GREEN"].entries()[0].error() == "Fill in at least 2."


def test_rows_are_added_up_to_the_most_and_keep_what_was_typed():
    for shown in (2, 3):
        typed = {"green-0-rows": shown, "green-0-1-0": "not yet a number"}
        form = form_for(only(FINDINGS), typed, button="add-green-0")
        rows = form.results["GREEN"].entries()[0].rows
        assert [row["0"].value() for row in rows] == [None, "not yet a number", None]
        assert not any(row.errors for row in rows)
        assert form.answers() is None
