"""Text as HTML in which nothing is markup, and nothing is invisible."""

import re
import unicodedata
from html import escape

_BIDI = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
_UNDECODED = "\udc80-\udcff"
# Controls but tab and line feed, spaces but the plain one, and Unicode's default ignorables.
_HIDDEN = (
    "\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f"
    "\u2000-\u200d\u2028\u2029\u202f\u205f-\u2065\u206a-\u206f\u2800\u3000\u3164\ufe00-\ufe0f"
    "\ufeff\uffa0\ufff0-\ufffc\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
HIDDEN = re.compile(f"[{_HIDDEN}{_BIDI}{_UNDECODED}]")
BIDI = re.compile(f"[{_BIDI}]")
UNDECODED = re.compile(f"[{_UNDECODED}]")
"""What the `surrogateescape` handler makes of a byte that is not UTF-8."""

_NOT_FOR_PROSE = re.compile(
    f"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\U000e0000-\U000e007f{_BIDI}{_UNDECODED}]"
)
_NAMES = {"\r": "CR", "\n": "LF", "\t": "TAB", "\ufeff": "BOM", "\xa0": "NBSP"}


def visible(text: str) -> str:
    if text.isascii() and text.isprintable():
        return escape(text, quote=False)
    return HIDDEN.sub(_mark, escape(text, quote=False))


def visible_name(path: str) -> str:
    return re.sub("[\n\t]", _mark, visible(path))


def visible_prose(text: str) -> str:
    """Joiners, selectors and special spaces are left to do their work in emoji and scripts."""
    return _NOT_FOR_PROSE.sub(_mark, escape(text, quote=False))


def _mark(match: re.Match[str]) -> str:
    character = match[0]
    if UNDECODED.match(character):
        label, title = f"0x{ord(character) - 0xDC00:X}", "A byte that is not UTF-8"
    else:
        label = _NAMES.get(character, f"U+{ord(character):04X}")
        title = unicodedata.name(character, "control character").capitalize()
    return f'<span class="unprintable" title="{title}">{label}</span>'
