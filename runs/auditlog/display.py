"""An entry's details, in words."""

from typing import NamedTuple

from django.urls import reverse
from django.utils.text import Truncator

from runs.auditlog.models import Entry

MOST_CHARACTERS = 300
_PAGES = ("run", "receipt", "convergence")


class Detail(NamedTuple):
    name: str
    text: str
    url: str = ""


def details_of(entry: Entry) -> list[Detail]:
    return [_detail(name, value) for name, value in entry.details.items() if value != ""]


def _detail(name: str, value: object) -> Detail:
    if name == "keys" and isinstance(value, list):
        if len(value) > 1:
            return Detail("files", f"{len(value):,}")
        return Detail("Key", _words(value[0])[:12])
    if name in _PAGES:
        return Detail(name.title(), str(value), reverse(name, args=[value]))
    return Detail(name.replace("_", " "), Truncator(_words(value)).chars(MOST_CHARACTERS))


def _words(value: object) -> str:
    match value:
        case {"from": before, "to": after}:
            return f"{_words(before)} → {_words(after)}"
        case list():
            return ", ".join(map(_words, value))
        case bool():
            return "yes" if value else "no"
        case None | "":
            return "none"
    return str(value)
