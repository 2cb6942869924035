"""`{input}` and the other slots of a prompt. Braces around anything but a name are plain text."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from runs.errors import LimitExceeded

MAX_FILLED = 16_000_000
# Anything like a column's name, such as `Price (€)`. JSON, CSS and most code are not.
_NAME = r"""(?=[\d ]{0,9}[^\W\d])\w[^{}"',:;=|<>\\\n]{0,99}"""
# Other tools write {{input}}. Sent as it stands, it would spoil a whole comparison in silence.
_SLOT = re.compile(rf"(\\?)(?:\{{\{{ ?({_NAME}) ?\}}\}}|\{{({_NAME})\}})")


@lru_cache(maxsize=1024)
def slot_name(header: str) -> str:
    """`Customer name`, `customer-name` and `CUSTOMER_NAME:` all fill one slot."""
    folded = unicodedata.normalize("NFKC", header).casefold()
    letters = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in folded)
    name = "_".join(letters.split())
    return f"_{name}" if name[:1].isdigit() else name


def slots_in(text: str) -> list[str]:
    """Each once, in order."""
    names = (slot_name(found[2] or found[3]) for found in _SLOT.finditer(text) if not found[1])
    return list(dict.fromkeys(filter(None, names)))


def fill(text: str, values: Mapping[str, str]) -> str:
    """In one pass, so the braces in a value stay as they are. So does a slot without a value."""
    size = 0

    def filled(found: re.Match[str]) -> str:
        nonlocal size
        value = found[0][1:] if found[1] else values.get(slot_name(found[2] or found[3]), found[0])
        if (size := size + len(value)) > MAX_FILLED:
            raise LimitExceeded(f"Filled in, this is past the limit of {MAX_FILLED:,} characters.")
        return value

    return _SLOT.sub(filled, text) if "{" in text else text


def escape(text: str) -> str:
    """The text with no slots that `fill` turns into `text`."""
    return _SLOT.sub(r"\\\g<0>", text) if "{" in text else text
