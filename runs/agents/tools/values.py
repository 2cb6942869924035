"""JSON from a model or a command, made safe to encode, store and walk."""

import math
from typing import Any

from runs.agents.conversation import Json
from runs.agents.strict_json import storable
from runs.agents.tools.text import as_json

_DEEPEST = 32
_LARGEST_NUMBER = 10**308


class Unfit(Exception):
    """The message says why, to whoever wrote the value."""


def tamed(value: Json, most_bytes: int) -> Json:
    """NUL and lone surrogates, which PostgreSQL and UTF-8 refuse, become U+FFFD."""
    clean: Json = _cleaned(value, _DEEPEST)
    if (size := len(as_json(clean).encode())) > most_bytes:
        raise Unfit(f"This JSON has {size:,} bytes, and may have {most_bytes:,}.")
    return clean


def _cleaned(value: Any, depth: int) -> Any:
    if depth < 0:
        raise Unfit(f"Objects and arrays may nest {_DEEPEST} deep at most.")
    match value:
        case str():
            return storable(value)
        case list():
            return [_cleaned(item, depth - 1) for item in value]
        case dict():
            return {_cleaned(key, depth): _cleaned(item, depth - 1) for key, item in value.items()}
        case int() | float() if abs(value) > _LARGEST_NUMBER or math.isnan(value):
            raise Unfit("A number is out of range.")
    return value
