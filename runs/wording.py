"""Money, tokens and judges, in the words that pages and the CLI share."""

from collections.abc import Mapping
from math import floor, log10
from typing import Any, SupportsFloat

from runs.states import Kind

_JUDGES: dict[str, str] = {Kind.AGENT: "a model", Kind.CONVERGE: "a panel of models"}


def dollars(amount: SupportsFloat) -> str:
    """Below a dollar it keeps three digits, so that only what was free reads as nothing."""
    if not (usd := float(amount)):
        return "$0"
    whole, _, fraction = f"{usd:,.{max(2, 2 - floor(log10(usd)))}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def cost(amount: Mapping[str, Any]) -> str:
    """Of anything with a `usd`, which is None if it is unknown, and a `known_usd`."""
    if amount["usd"] is not None:
        return dollars(amount["usd"])
    return f"unknown (at least {dollars(known)})" if (known := amount["known_usd"]) else "unknown"


def tokens(usage: Mapping[str, Any]) -> str:
    """Empty if the provider counted none."""
    read, cached, written = (usage[f"{part}_tokens"] for part in ("input", "cache_read", "output"))
    if not (read or written):
        return ""
    return f"{read:,} tokens in{f' ({cached:,} cached)' if cached else ''}, {written:,} out"


def judge(kind: str, author: str, waiver: bool = False) -> str:
    """The author of a model's Receipt only submitted the Run. A waiver is always a person's."""
    return author if waiver else _JUDGES.get(kind, author)
