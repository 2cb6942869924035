import json

import pytest
from jsonschema import Draft202012Validator

from runs.agents.conversation import Failure, Objections
from runs.agents.review.task import Earlier, Judgment
from runs.states import ErrorCode, Verdict
from tests.runs.agents.review.reviews import Case, builtins, declared, reviewed
from tests.runs.artifacts.projects import Link
from tests.support.agent_tools import diagram

GREEN = {"verdict": "GREEN"}
LARGE = "# Title\n" + "line\n" * 20_000
SCHEMAS = {
    "pass_schema": {
        "properties": {"checked": {"const": True}, "score": {"type": "integer", "minimum": 7}},
        "required": ["checked"],
    },
    "fail_schema": {
        "properties": {
            "findings": {"type": "array", "items": {"$ref": "#/$defs/finding"}, "minItems": 1},
            "score": {"type": "integer"},
            "extra": {},
        },
        "required": ["findings"],
        "$defs": {
            "finding": {
                "type": "object",
                "properties": {
                    "id": {"type": "string", "pattern": r"R\d"},
                    "level": {"enum": ["low", "high"]},
                    "causes": {"type": "array", "items": {"$ref": "#/$defs/finding"}},
                },
            }
        },
    },
}


def review(**keys):
    return Case({"app/index.artf": reviewed(**keys), "app/a.md": "text"}).review


def is_blind(case):
    try:
        case.review.accept(GREEN)
    except Failure as failure:
        return failure.code is ErrorCode.INVALID_RESULT
    return False


def test_a_verdict_alone_is_an_answer_and_a_rationale_is_its_comment():
    assert review().accept(GREEN) == Judgment(Verdict.GREEN, {}, "")
    answer = {"verdict": "RED", "rationale": " Wrong. "}
    assert review().accept(answer) == Judgment(Verdict.RED, {}, "Wrong.")


@pytest.mark.parametrize(
    "word", [None, "", "green", " GREEN", "GREEN\u200b", "PASS", True, ["GREEN"], {"GREEN": 1}]
)
def test_only_the_exact_word_is_a_verdict(word):
    with pytest.raises(Objections, match="exactly"):
        review().accept({"rationale": "GREEN"} | ({} if word is None else {"verdict": word}))


@pytest.mark.parametrize(
    ("answer", "objection"),
    [
        (GREEN, '"checked": This field is required'),
        (GREEN | {"checked": False}, '"checked": True was expected'),
        (GREEN | {"checked": True, "score": 3}, "less than the minimum"),
        (GREEN | {"checked": True, "findings": [{}]}, "belongs to the other verdict"),
        (GREEN | {"checked": True, "extra": False}, "belongs to the other verdict"),
        (GREEN | {"checked": True, "scor": 9}, 'Did you mean "score"'),
        (GREEN | {"checked": True, "rationale": ["x"]}, "must be a string"),
        ({"verdict": "RED", "findings": [{"id": "x"}]}, r"findings\[0\].id"),
        ({"verdict": "RED", "findings": [{}], "extra": float("inf")}, "out of range"),
        ({"verdict": "RED", "findings": [{}], "extra": "x" * 256_000}, "may have 256,000"),
        ({"verdict": "RED", "extra": json.loads("[" * 40 + "]" * 40)}, "nest 32 deep"),
    ],
)
def test_fields_must_satisfy_the_schema_of_their_verdict(answer, objection):
    with pytest.raises(Objections, match=objection):
        review(**SCHEMAS).accept(answer)


def test_no_text_hangs_a_pattern():
    fields = {"words": {"pattern": r"^(\w+ ?)*$"}, "id": {"pattern": "^R[1-9]"}}
    task = review(fail_schema={"properties": fields})
    assert task.accept({"verdict": "RED", "words": "a b", "id": "R1"})
    with pytest.raises(Objections) as objections:
        task.accept({"verdict": "RED", "words": "a" * 100 + "!", "id": "R0"})
    assert len(objections.value.causes) == 2


def test_empty_fields_of_the_other_verdict_are_dropped():
    answer = GREEN | {"checked": True, "findings": [], "extra": None}
    assert review(**SCHEMAS).accept(answer).fields == {"checked": True}


def test_what_a_model_wrote_is_safe_to_store():
    answer = {"verdict": "RED", "findings": [{"\0": "\ud800"}], "rationale": "\0" + "é" * 50_000}
    _, fields, comment = review(**SCHEMAS).accept(answer)
    assert fields == {"findings": [{"\ufffd": "\ufffd"}]}
    assert comment.startswith("\ufffdé")
    assert len(comment.encode()) < 16_010


def test_a_schema_that_declares_rationale_keeps_it_as_a_field():
    task = review(fail_schema={"properties": {"rationale": {"type": "integer"}}})
    assert task.accept({"verdict": "RED", "rationale": 1}) == (Verdict.RED, {"rationale": 1}, "")
    assert task.answer_tool.schema["properties"]["rationale"]["type"] == "integer"


def test_the_answer_tool_is_one_flat_object_that_admits_both_verdicts():
    task = review(**SCHEMAS)
    schema = task.answer_tool.schema
    Draft202012Validator.check_schema(schema)
    assert task.answer_tool.name == "submit_verdict"
    assert schema.keys() == {"type", "properties", "required"}
    assert schema["required"] == ["verdict"]
    for keyword in ("$ref", "$defs", "pattern", "const"):
        assert f'"{keyword}":' not in json.dumps(schema)
    checked, findings = (schema["properties"][name] for name in ("checked", "findings"))
    assert checked == {"type": "boolean", "description": 'Only with GREEN. {"const": true}'}
    assert findings["items"]["properties"]["level"] == {"type": "string", "enum": ["low", "high"]}
    for answer in (GREEN | {"checked": True}, {"verdict": "RED", "findings": [{}], "score": 1}):
        Draft202012Validator(schema).validate(answer)
    assert json.dumps(SCHEMAS["fail_schema"], sort_keys=True) in task.opening[0]


def unseen(**keys):
    """A target of which only an empty file is small enough to be given."""
    tools = builtins("read", "list", "glob", "grep", "view_image", "graph")
    tools["section"] = {"builtin": "section", "args": ["a.md"]}
    files = {
        "app/index.artf": reviewed(instruction="See {lib}.", tools=tools),
        "app/__init__.py": "",
        "app/a.md": LARGE,
        "app/d.png": diagram(),
        "app/core/index.artf": declared("core"),
        "app/core/c.md": LARGE,
        "lib/index.artf": declared("lib"),
        "lib/l.md": "given",
    }
    return Case(files, **keys)


@pytest.mark.parametrize(
    ("tool", "arguments", "counts"),
    [
        ("read_app", {"path": "a.md"}, True),
        ("read_app", {"path": "core/c.md"}, True),
        ("section_app", {"heading": "Title"}, True),
        ("view_image_app", {"path": "d.png"}, True),
        ("grep_app", {"pattern": "Title"}, True),
        ("grep_app", {"pattern": "absent"}, False),
        ("read_app", {"path": "__init__.py"}, False),
        ("read_app", {"path": "d.png"}, False),
        ("read_app", {"path": "a.md", "offset": 10**6}, False),
        ("section_app", {"heading": "Absent"}, False),
        ("list_app", {}, False),
        ("glob_app", {"pattern": "**"}, False),
        ("graph_app", {}, False),
        ("read_lib", {"path": "l.md"}, False),
    ],
)
def test_a_green_needs_a_sight_of_the_targets_content(tool, arguments, counts):
    case = unseen()
    assert is_blind(case)
    case.call(tool, **arguments)
    assert is_blind(case) != counts


def test_a_red_needs_none():
    assert unseen().review.accept({"verdict": "RED"}).verdict is Verdict.RED


def test_a_diff_and_an_earlier_green_are_no_sight_of_the_target():
    first = Case({"app/index.artf": reviewed(), "app/a.md": ("x" * 99 + "\n") * 600})
    files = {"app/index.artf": reviewed(), "app/a.md": ("x" * 99 + "\n") * 600 + "new\n"}
    case = Case(files, store=first.store, earlier=Earlier(Verdict.GREEN, {}, "", first.inputs))
    assert "+new" in case.opening
    assert is_blind(case)


def test_a_target_without_files_is_judged_by_its_inputs():
    assert is_blind(Case({"app/index.artf": reviewed()}))
    files = {
        "app/index.artf": reviewed(instruction="See {lib}."),
        "lib/index.artf": declared("lib"),
    }
    case = Case(files | {"lib/l.md": LARGE})
    assert is_blind(case)
    case.text("read_lib", path="l.md")
    assert not is_blind(case)


def test_a_target_that_only_links_to_uncovered_files_cannot_pass():
    assert is_blind(Case({"app/index.artf": reviewed(), "app/a": Link("../b"), "b": "text"}))


def test_the_graph_is_seen_by_being_given_or_through_its_tool():
    assert not is_blind(Case({".artf": reviewed()}))
    case = Case({".artf": reviewed()} | {f"{n}/index.artf": declared(f"a{n}") for n in range(400)})
    assert is_blind(case)
    case.text("graph_app")
    assert not is_blind(case)
