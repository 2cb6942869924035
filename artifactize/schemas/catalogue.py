"""The schemas by name. Each is imported only when it is asked for."""

from importlib import import_module
from typing import Any

NAMES = "artf", "settings", "manifest"


def schema_named(name: str) -> dict[str, Any]:
    return dict(import_module(f"{__package__}.{name}").SCHEMA)
