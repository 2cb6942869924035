"""Ids, errors and answers stay text in Markdown."""

import re
from functools import lru_cache

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
# An underscore inside a word starts no emphasis, and a lone `$` no formula.
_MARKUP = re.compile(
    r"[\\`*\[\]|~#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|\$(?=.*\$)", re.I | re.S
)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@lru_cache(maxsize=1024)
def text(value: str | None) -> str:
    return "-" if value is None else _escaped(_CONTROLS.sub(" ", value))


def lines(value: str) -> str:
    """For a table's cell, with the line breaks kept."""
    kept = "\n".join([_CONTROLS.sub(" ", line) for line in value.splitlines()])
    return _escaped(kept).replace("\n", "<br>")


def _escaped(value: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", value).translate(_ENTITIES)
