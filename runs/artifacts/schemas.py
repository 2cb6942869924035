"""Result schemas: which are valid, and whether a result's fields satisfy one.

jsonschema takes long to import, so only projects that declare a schema load it.
"""

import json
from collections.abc import Callable, Container, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from itertools import count
from typing import Any

from runs.artifacts.documents import Fault, dotted
from runs.artifacts.model import Json
from runs.artifacts.positions import KeyPath
from runs.artifacts.problems import MOST_SUGGESTIONS, quote, suggest

RESERVED_FIELDS = frozenset(
    {
        "attemptId",
        "durationMs",
        "executionProvenance",
        "exitCode",
        "model",
        "provider",
        "reference",
        "reusedFrom",
        "stderr",
        "stdout",
        "verdict",
    }
)
_NOT_AT_THE_ROOT = ("allOf", "anyOf", "oneOf", "not")
_REPORTED_BY_FIELD = (("required",), ("additionalProperties",))
_LONGEST_MESSAGE = 200
_MOST_STEPS = 50_000
_steps: ContextVar[Iterator[int]] = ContextVar("steps")
_BAD_PATTERN = "This is not a pattern in RE2 syntax, which has no lookaround or backreferences."


def result_errors(schema: Json | None, fields: Json) -> dict[str, str]:
    """The first thing wrong with each field, by its name; "" stands for the whole result."""
    declared = (schema or {}).get("properties", {})
    errors = {
        name: f"There is no such field.{suggest(name, declared)}"
        for name in fields
        if name not in declared
    }
    if not schema:
        return errors
    for name in schema.get("required", ()):
        if name not in fields:
            errors[name] = "This field is required."
    for path, message in _violations(schema, fields, unless=_REPORTED_BY_FIELD):
        place = f"{dotted(path)}: " if len(path) > 1 else ""
        errors.setdefault(str(path[0]) if path else "", place + message)
    return errors


def value_errors(schema: Json, value: Json) -> Iterator[str]:
    """What is wrong with `value`, under a schema of any shape."""
    for path, message in _violations(schema, value):
        yield f"{dotted(path)}: {message}" if path else message


def with_constants(schema: Json | None, fields: Json) -> Json:
    """`fields` with each absent `const` filled in. A value that was given is never replaced."""
    filled = dict(fields)
    for name, field in (schema or {}).get("properties", {}).items():
        match field, filled.get(name):
            case {"const": constant}, _:
                filled.setdefault(name, constant)
            case {"items": dict(item)}, list(rows):
                filled[name] = [
                    with_constants(item, row) if isinstance(row, dict) else row for row in rows
                ]
    return filled


def schema_faults(schema: Json) -> tuple[Fault, ...]:
    """Why `schema` is not a JSON Schema that stands alone."""
    return _schema_faults(json.dumps(schema))


def result_schema_faults(schema: Json) -> Iterator[Fault]:
    """Why a valid JSON Schema does not describe one flat result."""
    if schema.get("type", "object") != "object":
        yield Fault(("type",), 'A result is an object. Write type = "object".')
    if schema.get("additionalProperties", False) is not False:
        yield Fault(("additionalProperties",), "This can only be false. List every field.")
    for keyword in _NOT_AT_THE_ROOT:
        if keyword in schema:
            yield Fault((keyword,), "This is not allowed at the root. List fields in properties.")
    declared = schema.get("properties", {})
    for name in sorted(RESERVED_FIELDS & declared.keys()):
        yield Fault(("properties", name), "This field name is reserved. Choose another.")
    for index, name in enumerate(schema.get("required", ())):
        if name not in declared:
            hint = suggest(name, declared) if index < MOST_SUGGESTIONS else ""
            yield Fault(("required", index), f"{quote(name)} is not in properties.{hint}")


def _violations(
    schema: Json, fields: Json, unless: Container[KeyPath] = ()
) -> Iterator[tuple[KeyPath, str]]:
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # Every schema was checked as draft 2020-12, whatever it calls itself.
    schema = {key: value for key, value in schema.items() if key != "$schema"}
    # Given a registry, even an empty one, the validator fetches nothing.
    validator = _validator_class()(schema, registry=Registry())
    _steps.set(count())
    try:
        for error in list(validator.iter_errors(fields)):
            if tuple(error.schema_path) not in unless:
                yield tuple(error.absolute_path), _shortened(error.message)
    except _TooManySteps:
        yield (), f"Checking this against its schema takes more than {_MOST_STEPS:,} steps."
    except (Unresolvable, RecursionError):
        yield (), "A $ref in the schema leads nowhere, or back to itself."
    except (OverflowError, ValueError):
        yield (), "A number is out of range."


@cache
def _validator_class() -> Any:
    """It reads `multipleOf` in decimal. In binary, 0.3 is no multiple of 0.1."""
    from fractions import Fraction

    from jsonschema import Draft202012Validator, ValidationError, validators

    def multiple_of(validator: Any, step: float, value: Any, _: Json) -> Iterator[ValidationError]:
        if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
            yield ValidationError(f"{value!r} is not a multiple of {step}")

    def pattern(validator: Any, source: str, value: Any, _: Json) -> Iterator[ValidationError]:
        if validator.is_type(value, "string") and not _searcher(source)(value):
            yield ValidationError(f"{value!r} does not match {source!r}")

    keywords = {**Draft202012Validator.VALIDATORS, "multipleOf": multiple_of, "pattern": pattern}
    extend: Any = validators.extend
    return extend(Draft202012Validator, {name: _counted(each) for name, each in keywords.items()})


class _TooManySteps(Exception):
    """Twenty `$ref`s that each name the next twice take a million."""


def _counted(check: Callable[..., Any]) -> Callable[..., Any]:
    def step(*arguments: Any) -> Any:
        if next(_steps.get()) > _MOST_STEPS:
            raise _TooManySteps
        return check(*arguments)

    return step


@lru_cache(maxsize=64)
def _searcher(source: str) -> Callable[[str], object]:
    """With RE2. Over a pattern like `^(a+ ?)*$`, `re` would hold up a whole worker for hours."""
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 1024 * 1024
    compiled = re2.compile(source.encode(), options)
    return lambda text: compiled.search(text.encode(errors="replace"))


@lru_cache(maxsize=256)
def _schema_faults(encoded: str) -> tuple[Fault, ...]:
    import re2
    from jsonschema import Draft202012Validator as Validator
    from jsonschema import FormatChecker

    formats = FormatChecker(())
    formats.checks("regex", re2.error)(
        lambda text: not isinstance(text, str) or bool(_searcher(text))
    )
    schema = json.loads(encoded)
    faults = {
        Fault(
            tuple(error.path),
            _BAD_PATTERN
            if error.validator == "format"
            else f"This is not valid JSON Schema: {_shortened(error.message)}",
        )
        for error in Validator(Validator.META_SCHEMA, format_checker=formats).iter_errors(schema)
    }
    return tuple(sorted(faults, key=str) or _unusable_parts(schema, schema, ()))


def _unusable_parts(root: Json, node: Any, path: KeyPath) -> Iterator[Fault]:
    for step, value in node.items() if isinstance(node, dict) else enumerate(node):
        if step == "patternProperties" and path[-1:] != ("properties",):
            yield Fault((*path, step), "This is not supported. List fields in properties.")
        elif isinstance(value, (dict, list)):
            yield from _unusable_parts(root, value, (*path, step))
        elif step in ("$schema", "$id") and path:
            yield Fault((*path, step), "Only the root of a schema may have this.")
        elif step in ("$ref", "$dynamicRef") and not _points_to_a_schema(root, str(value)):
            message = 'This must point into the same schema, such as "#/$defs/item".'
            yield Fault((*path, step), message)


def _points_to_a_schema(root: Json, reference: str) -> bool:
    from jsonschema import Draft202012Validator, SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(root))
    try:
        Draft202012Validator.check_schema(resolver.lookup(reference).contents)
    except (SchemaError, Unresolvable, TypeError, ValueError):
        return False
    return reference.startswith("#")


def _shortened(message: str) -> str:
    """jsonschema quotes the whole value first, and says what is wrong last."""
    cut = len(message) > _LONGEST_MESSAGE
    return f"…{message[-_LONGEST_MESSAGE:]}." if cut else f"{message}."
