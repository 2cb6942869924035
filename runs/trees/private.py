"""Files that people keep beside a project and never mean to share."""

import os
import re

_ENV_FILE = re.compile(r"(.*\.)?env|\.env\..+", re.IGNORECASE | re.DOTALL)
_HARMLESS = re.compile(r"^env$|\.artf$|(^|\.)(example|sample|template|dist|defaults?)(\.|$)", re.I)
_KEY_STORES = (".p12", ".pfx")
_MAY_BE_A_KEY = re.compile(
    r".*\.(pem|key|ppk|p8|asc)|id_.*|[^.]*(key|rsa|dsa|ed25519)[^.]*", re.IGNORECASE | re.DOTALL
)
_PRIVATE_KEY = re.compile(rb"\W*(BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File)")
_SEARCHED_BYTES = 64 * 1024  # A key may follow a chain of certificates.


def is_private_name(name: str) -> bool:
    if _ENV_FILE.fullmatch(name):
        return not _HARMLESS.search(name)
    return name.lower().endswith(_KEY_STORES)


def may_be_a_key(name: str) -> bool:
    """Certificates and public keys have such names too, so only the content can tell."""
    return bool(_MAY_BE_A_KEY.fullmatch(name))


def holds_a_key(place: str) -> bool:
    return any(map(_PRIVATE_KEY.match, _lines(place)))


def is_let_in(place: str) -> bool:
    """Whether the `.gitignore` beside it says `!NAME`, which needs no git."""
    folder, name = os.path.split(os.fsencode(place))
    lines = _lines(os.path.join(os.fsdecode(folder), ".gitignore"))
    return not {b"!" + name, b"!/" + name}.isdisjoint(lines)


def _lines(place: str) -> list[bytes]:
    if not os.path.isfile(place):
        return []
    with open(place, "rb") as file:
        return file.read(_SEARCHED_BYTES).removeprefix(b"\xef\xbb\xbf").splitlines()
