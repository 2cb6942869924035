import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.agents.answers import answer_in, sole_answer
from runs.agents.conversation import Objections
from runs.agents.wire.dialogue import Call

GREEN = '{"verdict": "GREEN"}'
quick = settings(derandomize=True, deadline=None, max_examples=60, database=None)
texts = st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.sampled_from(
    ["```", "```json\n{}\n```", "<think>", "</think>"]
)
scalars = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
objects = st.dictionaries(texts, scalars | st.lists(scalars, max_size=3), max_size=3)


@quick
@given(objects, st.sampled_from(["", " \n", "<think>{}</think>\n"]), st.sampled_from(["", "```"]))
def test_one_object_is_read_as_it_was_written(answer, before, fence):
    assert answer_in(f"{before}{fence}\n{json.dumps(answer)}\n{fence}") == answer


@quick
@given(objects, texts.filter(str.strip), st.sampled_from(["{}", "```json\n{}\n```"]))
def test_an_object_with_anything_beside_it_is_prose(answer, prose, form):
    written = form.format(json.dumps(answer))

    assert answer_in(f"{written}\n{prose}") is None
    assert answer_in(f"So: {prose}\n{written}") is None


@pytest.mark.parametrize(
    "text",
    [
        "GREEN",
        '"GREEN"',
        f"[{GREEN}]",
        f"{GREEN}{GREEN}",
        f"\N{ZERO WIDTH SPACE}{GREEN}",
        f"```json\n{GREEN}",
        f"```python\n{GREEN}\n```",
        f"```\n{GREEN}\n```\n```\n{GREEN}\n```",
        f"<think>{GREEN}",
        f"<think>{GREEN}</think>",
        f"<think></think>RED<think></think>{GREEN}",
        '{"verdict": "RED", "\\u0076erdict": "GREEN"}',
        '{"verdict": "GREEN", "notes": {"a\\ud800": 1, "a\\udc00": 2}}',
        '{"verdict": "GREEN", "score": NaN}',
        '{"verdict": "GREEN", "score": 1e999}',
        pytest.param('{"a":' * 100 + "1" + "}" * 100, id="deep"),
        pytest.param('{"a":' * 100_000, id="deeper than the stack"),
    ],
)
def test_these_are_not_answers(text):
    assert answer_in(text) is None


def test_true_and_one_are_different_answers():
    with pytest.raises(Objections, match="differ"):
        sole_answer('{"passes": true}', [Call.read("1", "submit", '{"passes": 1}')])
