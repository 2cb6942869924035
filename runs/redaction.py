"""Taking secrets out of the server's log: those that have a shape, and those that it has seen."""

import re
from urllib.parse import quote

HIDDEN = "[hidden]"
SHORTEST = 8
"""Hiding a shorter value would garble ordinary words."""

# What stays is each pattern's first group.
_SHAPES = [
    re.compile(shape)
    for shape in (
        r"((?:/|%2F)(?:login|invitations|shared)(?:/|%2F))[\w-]{16,}",
        r"((?:/|%2F)password(?:/|%2F)reset(?:/|%2F)[\w-]{1,32}(?:/|%2F))[\w-]{16,}",
        r"(://[^/\s:@]{0,200}:)[^/\s]{1,500}(?=@)",
        r"(hooks\.slack\.com/)[\w/-]+",
        r"((?:Bearer|Basic) )[\w.~+/=-]{16,}",
        r"(?i)((?:password|secret|token|signature|api[_-]?key)=)[^\s&'\",)]+",
        r"\b(artf_|whsec_|github_pat_|gh[opsur]_|sk-)[\w+/=-]{16,}",
    )
]
_seen: set[str] = set()


def never_log(secret: str) -> None:
    if len(secret := secret.strip()) >= SHORTEST:
        _seen.update((secret, quote(secret, "", errors="replace"), repr(secret)[1:-1]))


def redact(text: str) -> str:
    for secret in sorted(_seen, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    for shape in _SHAPES:
        text = shape.sub(rf"\1{HIDDEN}", text)
    return text
