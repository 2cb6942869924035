import random

import pytest

from runs.errors import LimitExceeded
from runs.iterations.cases.slots import escape, fill, slot_name, slots_in

VALUES = {"input": "{customer_name} \\1", "customer_name": "Zoë"}


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{Customer name}, {CUSTOMER-NAME}, {{ customer_name }}", "Zoë, Zoë, Zoë"),
        ("{input}", "{customer_name} \\1"),
        ('{"to": {"name":{customer_name}}} {} {2} { x }', '{"to": {"name":Zoë}} {} {2} { x }'),
        ("\\{input} \\{{input}} \\{", "{input} {{input}} \\{"),
    ],
)
def test_slots_are_filled_once_and_other_braces_stay(text, filled):
    assert fill(text, VALUES) == filled


def test_any_text_can_be_escaped():
    dice = random.Random(9)
    for _ in range(3000):
        text = "".join(dice.choices(["{", "}", "\\", "input", " ", "{input}"], k=8))
        assert fill(escape(text), VALUES) == text
        assert not slots_in(escape(text))


@pytest.mark.parametrize("header", ["Price (€)", "2nd try", "질문", "प्रश्न", "Größe?", "a.b"])
def test_every_header_has_a_slot(header):
    name = slot_name(header)
    assert slots_in(f"{{{name}}}") == slots_in(f"{{{header}}}") == [name]


def test_slots_cannot_multiply_a_text_without_end():
    with pytest.raises(LimitExceeded):
        fill("{a}" * 1000, {"a": "x" * 100_000})
