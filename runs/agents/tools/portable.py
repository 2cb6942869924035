"""JSON Schemas cut down to what every provider accepts. Validation uses the originals.

Some servers compile a schema to a grammar, and refuse `$ref`, most patterns and long bounds.
What is taken out is told in the description.
"""

from typing import Any

from referencing import Registry
from referencing.jsonschema import DRAFT202012

from runs.agents.conversation import Json
from runs.agents.tools.text import as_json

_MOST_REFERENCES = 100
_DEEPEST_REFERENCE = 8
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_KEPT = ("type", "description", "required")
_UNTOLD = ("title", "definitions", "additionalProperties")


def portable(schema: Json) -> Json:
    """An object with `properties`, and no alternatives at its root."""
    root = _Simplifier(schema).simplify(schema, ())
    kept = {key: root[key] for key in ("description", "properties", "required") if root.get(key)}
    return {"type": "object", "properties": {}} | kept


class _Simplifier:
    def __init__(self, root: Json) -> None:
        self._resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
        self._references_left = _MOST_REFERENCES

    def simplify(self, schema: Any, trail: tuple[str, ...]) -> Json:
        if not isinstance(schema, dict):
            return {}
        rest = dict(sorted(schema.items()))
        reference = rest.pop("$ref", None)
        has_room = self._references_left and len(trail) < _DEEPEST_REFERENCE
        if reference and reference not in trail and has_room:
            self._references_left -= 1
            target = self._resolver.lookup(reference).contents
            merged = target | rest if isinstance(target, dict) else rest
            return self.simplify(merged, (*trail, reference))

        simple = {key: rest.pop(key) for key in _KEPT if key in rest}
        if properties := rest.pop("properties", None):
            simple["properties"] = {
                name: self.simplify(each, trail) for name, each in sorted(properties.items())
            }
        if "items" in rest or "array" in simple.get("type", ()):
            simple["items"] = self.simplify(rest.pop("items", None), trail)
        if "type" not in simple and (choices := rest.pop("anyOf", None) or rest.pop("oneOf", None)):
            simple["anyOf"] = [self.simplify(each, trail) for each in choices]
        values = [rest["const"]] if "const" in rest else rest.get("enum", ())
        if len(types := {type(value) for value in values}) == 1 and types <= _TYPES.keys():
            simple.setdefault("type", _TYPES[type(values[0])])
            if types == {str} and "enum" in rest:
                simple["enum"] = rest.pop("enum")
        if told := {k: v for k, v in rest.items() if k not in _UNTOLD and not k.startswith("$")}:
            simple["description"] = f"{simple.get('description', '')} {as_json(told)}".strip()
        return simple
