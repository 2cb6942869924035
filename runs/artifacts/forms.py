"""Which result schemas a person can fill in as a form."""

from collections.abc import Iterator

from runs.artifacts.documents import Fault
from runs.artifacts.model import Json
from runs.artifacts.positions import KeyPath

_ANYWHERE = ("type", "title", "description", "$comment", "$schema")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_KEYWORDS = {
    "const": ("const",),
    "enum": ("enum",),
    "string": ("minLength", "maxLength"),
    "integer": _BOUNDS,
    "number": _BOUNDS,
    "boolean": (),
    "array": ("items", "minItems", "maxItems"),
    "object": ("properties", "required", "additionalProperties"),
}
_SCALARS = ("string", "integer", "number", "boolean", "enum", "const")


def form_faults(schema: Json) -> Iterator[Fault]:
    """Why no form can show a valid result schema."""
    return _object_faults(schema, (), (*_SCALARS, "array"))


def _object_faults(schema: Json, path: KeyPath, shapes: tuple[str, ...]) -> Iterator[Fault]:
    yield from _keyword_faults(schema, path, "object")
    declared = schema.get("properties", {})
    for name, field in declared.items():
        yield from _field_faults(field, (*path, "properties", name), shapes)
    if not declared.keys() >= set(schema.get("required", ())):
        yield Fault((*path, "required"), "Every required field must be in properties.")


def _field_faults(field: Json | bool, path: KeyPath, shapes: tuple[str, ...]) -> Iterator[Fault]:
    if isinstance(field, bool) or (shape := _shape(field)) not in shapes:
        yield Fault(path, f"A sign-off form needs one of these here: {', '.join(shapes)}.")
    elif shape == "object":
        yield from _object_faults(field, path, _SCALARS)
    else:
        yield from _keyword_faults(field, path, shape)
        if shape == "array":
            items = field.get("items", True)
            yield from _field_faults(items, (*path, "items"), ("string", "enum", "object"))
        if shape == "enum" and {type(choice) for choice in field["enum"]} != {str}:
            yield Fault((*path, "enum"), "A sign-off form offers one or more strings as choices.")


def _keyword_faults(field: Json, path: KeyPath, shape: str) -> Iterator[Fault]:
    allowed = (*_KEYWORDS[shape], *_ANYWHERE)
    for keyword in field:
        if keyword not in allowed:
            message = f"A sign-off form cannot show this. Use only {', '.join(allowed)}."
            yield Fault((*path, keyword), message)


def _shape(field: Json) -> str:
    return "const" if "const" in field else "enum" if "enum" in field else str(field.get("type"))
