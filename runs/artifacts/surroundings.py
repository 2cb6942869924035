"""Reads what an Eval's commands need around them: setups, secrets, caches and a worker."""

import re

from runs.artifacts.model import Json
from runs.artifacts.paths import a_path, is_within
from runs.artifacts.problems import quote
from runs.artifacts.tables import Table, a_name, a_variable
from runs.states import Kind

_FOR_TOOLS = ("setup", "secrets")
_RUNTIME_ONLY = ("cache", "runs_on")
SURROUNDINGS = {
    Kind.RUNTIME: (*_FOR_TOOLS, *_RUNTIME_ONLY),
    Kind.AGENT: _FOR_TOOLS,
    Kind.CONVERGE: _FOR_TOOLS,
    Kind.HUMAN: (),
}
"""Keys of a profile. Written beside it, they hold for each profile that does not have its own."""
NOT_FOR_THIS_KIND = {
    **dict.fromkeys(_FOR_TOOLS, "A sign-off does not take this key."),
    **dict.fromkeys(_RUNTIME_ONLY, "Only a runtime eval takes this key."),
}
LABEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


def read_surroundings(table: Table, kind: Kind) -> Json:
    """Those that the table has, as a profile's fields."""
    cache = table.distinct("cache", a_path)
    for inner in (a for a in cache for b in cache if a != b and is_within(a, b)):
        table.fault(f"{quote(inner)} is within another of these folders.", "cache")
    read = {
        "setup": table.distinct("setup", a_name),
        "secrets": tuple(sorted(table.distinct("secrets", a_variable))),
        "cache": tuple(sorted(cache)),
        "runs_on": table.text("runs_on", _a_label),
    }
    return {key: read[key] for key in SURROUNDINGS[kind] if key in table.data}


def _a_label(text: str) -> str | None:
    if LABEL.fullmatch(text):
        return None
    return "A label has 1 to 64 ASCII letters, digits, '.', '-' and '_'."
