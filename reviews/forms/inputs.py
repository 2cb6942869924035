"""One input for each value that a schema asks for. An empty one cleans to None."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from django import forms

from runs.artifacts.model import Json

LONGEST_LINE = 120
"""A string that may be longer gets several lines."""
_BOUNDS = {
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minItems": "at least {}",
    "maxItems": "at most {}",
}


class Text(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        # Browsers send a line break as two characters.
        return (super().to_python(value) or "").replace("\r\n", "\n") or None


class Lines(Text):
    def clean(self, value: Any) -> list[str] | None:
        lines = map(str.strip, (super().clean(value) or "").split("\n"))
        return list(filter(None, lines)) or None


class Number(forms.Field):
    """A text input: a number input sends nothing if the browser cannot read what was typed."""

    def to_python(self, value: Any) -> float | None:
        text = (value or "").strip()
        number: float | None = forms.FloatField(required=False).clean(text)
        with suppress(ValueError):
            return int(text)  # Exactly, however long it is.
        return int(number) if number is not None and number.is_integer() else number


class Choice(forms.ChoiceField):
    """Options go by number, since a value may be empty or hold a line break."""

    def __init__(self, options: Mapping[Any, str], **settings: Any) -> None:
        self.values = list(options)
        super().__init__(choices=[("", "—"), *enumerate(options.values())], **settings)

    def clean(self, value: Any) -> Any:
        number = super().clean(value)
        return self.values[int(number)] if number else None


class Choices(forms.MultipleChoiceField):
    widget = forms.CheckboxSelectMultiple

    def __init__(self, options: Sequence[str], **settings: Any) -> None:
        self.values = options
        super().__init__(choices=list(enumerate(options)), **settings)

    def clean(self, value: Any) -> list[str] | None:
        return [self.values[int(number)] for number in super().clean(value)] or None


def input_for(name: str, schema: Json, required: bool) -> forms.Field:
    label, lines = label_for(name, schema), forms.Textarea({"rows": 3})

    def settings(*hints: str) -> dict[str, Any]:
        needed = required and empty_value(schema) is None
        return {"label": label, "required": needed, "help_text": help_for(schema, *hints)}

    match schema:
        case {"enum": options}:
            return Choice({option: option for option in options}, **settings())
        case {"type": "boolean"}:
            return Choice({True: "Yes", False: "No"}, **settings())
        case {"type": "integer"}:
            return Number(**settings("a whole number"))
        case {"type": "number"}:
            return Number(**settings("a number"))
        case {"items": {"enum": options}}:
            return Choices(options, **settings())
        case {"type": "array"}:
            return Lines(widget=lines, **settings("one on each line"))
        case {"maxLength": longest} if longest <= LONGEST_LINE:
            return Text(**settings())
    return Text(widget=lines, **settings())


def empty_value(schema: Json) -> object:
    """What an empty input stands for where a value is required, or None if it will not do."""
    if schema.get("type") == "array" and not schema.get("minItems"):
        return []
    return "" if schema.get("maxLength") == 0 else None


def label_for(name: str, schema: Json) -> str:
    words = name.replace("_", " ")
    return schema.get("title") or words[:1].upper() + words[1:]


def help_for(schema: Json, *hints: str) -> str:
    # Whatever is typed has at least one character.
    told = {key: schema[key] for key in _BOUNDS if key in schema}
    bounds = [_BOUNDS[key].format(n) for key, n in told.items() if key != "minLength" or n > 1]
    rules = ", ".join([*hints, *bounds])
    return f"{schema.get('description', '')} {rules and rules.capitalize() + '.'}".strip()
