"""Counts, times and lists, as they read in a sentence."""

import json
from collections.abc import Sequence
from datetime import datetime


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = zip((hours, minutes, rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount)


def moment(stamp: object) -> datetime:
    """JSON carries a time as text."""
    return datetime.fromisoformat(str(stamp))


def local_time(stamp: object) -> str:
    return f"{moment(stamp).astimezone():%Y-%m-%d %H:%M}"


def some_of(names: Sequence[str], most: int) -> str:
    if len(names) <= most + 1:
        return ", ".join(names)
    return f"{', '.join(names[:most])} and {len(names) - most:,} more"


def plainly(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def dotted(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))
