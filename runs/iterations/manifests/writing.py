"""A manifest as a file that a person can keep and edit."""

from collections.abc import Mapping
from typing import Any

import tomli_w


def write_manifest(data: Mapping[str, Any]) -> str:
    """TOML, from a manifest's keys as a user writes them. A key that holds None is left out."""
    return tomli_w.dumps(_given(data), multiline_strings=True)


def _given(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _given(each) for key, each in value.items() if each is not None}
    return [_given(each) for each in value] if isinstance(value, list | tuple) else value
