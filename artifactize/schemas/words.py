"""What the schemas are built from. Draft 7 is the newest that every editor knows."""

from collections.abc import Iterable, Mapping

from runs.artifacts.model import Json
from runs.artifacts.tables import MAX_ITEMS, MAX_TIMEOUT_MS, NAME

TEXT: Json = {"type": "string"}
NONBLANK: Json = TEXT | {"pattern": r"\S"}
FLAG: Json = {"type": "boolean"}
ANY_TABLE: Json = {"type": "object"}
A_NAME: Json = TEXT | {"pattern": f"^{NAME.pattern}$"}
VARIABLE: Json = TEXT | {"pattern": "^[A-Za-z_][A-Za-z0-9_]*$", "not": {"pattern": "^ARTIFACTIZE_"}}
PATH: Json = TEXT | {"not": {"type": "string", "pattern": r"(^|/)\.{0,2}(/|$)|\\"}}
PATH_OR_DOT: Json = {"anyOf": [{"const": "."}, PATH]}


def document(title: str, schema: Json) -> Json:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": title, **schema}


def said(description: str, schema: Json, default: object = None) -> Json:
    return {"description": description, **schema} | (
        {} if default is None else {"default": default}
    )


def table(keys: Mapping[str, Json], required: Iterable[str] = ()) -> Json:
    schema = {"type": "object", "properties": dict(keys), "additionalProperties": False}
    return schema | ({"required": needed} if (needed := list(required)) else {})


def named(schema: Json, names: Json = A_NAME) -> Json:
    return {"type": "object", "propertyNames": names, "additionalProperties": schema}


def array(items: Json, least: int = 0) -> Json:
    return {"type": "array", "items": items} | ({"minItems": least} if least else {})


def distinct(items: Json, least: int = 0) -> Json:
    return array(items, least) | {"uniqueItems": True, "maxItems": MAX_ITEMS}


def whole(most: int, least: int = 1) -> Json:
    return {"type": "integer", "minimum": least, "maximum": most}


def choice(words: Iterable[str]) -> Json:
    return TEXT | {"enum": list(map(str, words))}


def either(*schemas: Json) -> Json:
    return {"anyOf": list(schemas)}


def patterns(least: int = 0) -> Json:
    return either(NONBLANK, distinct(NONBLANK, least))


def timeout(default: int | None = None) -> Json:
    return said("How long it may take, in milliseconds.", whole(MAX_TIMEOUT_MS), default)


SECRETS = said("Names of the Project's secrets, given as variables.", distinct(VARIABLE))
