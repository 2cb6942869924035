"""JSON that has one meaning, and text that any database can hold."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from runs.agents.conversation import Json

MAX_DEPTH = 64
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def loads(text: str | bytes) -> Any:
    """Raises ValueError where readers could differ: a repeated key, NaN, 1e999, deep nesting."""
    try:
        value = json.loads(
            text, object_pairs_hook=_unique, parse_constant=_finite, parse_float=_finite
        )
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return map_text(value, storable, depth=MAX_DEPTH)


def object_in(text: str) -> Json | None:
    """The object that the whole text spells, if it spells one."""
    try:
        value = loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def map_text(value: Any, change: Callable[[str], str], *, depth: float = math.inf) -> Any:
    """A copy with every string changed, keys included."""
    if depth < 0:
        raise ValueError("it is nested too deeply")
    match value:
        case str():
            return change(value)
        case list():
            return [map_text(item, change, depth=depth - 1) for item in value]
        case dict():
            return {change(k): map_text(v, change, depth=depth - 1) for k, v in value.items()}
    return value


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    members = {storable(key): value for key, value in pairs}
    if len(members) < len(pairs):
        raise ValueError("an object repeats a key")
    return members


def _finite(spelling: str) -> float:
    if not math.isfinite(number := float(spelling)):
        raise ValueError("a number is not finite")
    return number
