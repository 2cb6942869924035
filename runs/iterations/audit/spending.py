"""What a transcript's model calls cost, from the usage at the end of each iteration."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from runs.iterations.audit.events import Event, info_of, kind_of

Price = Callable[[str | None, str, Mapping[str, int]], float | None]
"""Given a provider, a model and counts of tokens. None means that the price is unknown."""

_TOKENS = ("input", "output", "cache_read", "cache_write", "reasoning")
_OTHER_NAMES = {"prompt_tokens": "input_tokens", "completion_tokens": "output_tokens"}
_IMPLAUSIBLE = 10**12


class Spending(NamedTuple):
    usd: float
    """Of the calls whose cost is known."""
    is_complete: bool


def spending_of(events: Iterable[Event], price: Price | None) -> Spending:
    infos = (info_of(event) for event in events if kind_of(event) == "iteration_end")
    costs = [_cost(info, price) for info in infos if isinstance(info, dict)]
    return Spending(math.fsum(filter(None, costs)), None not in costs)


def _cost(info: dict[str, Any], price: Price | None) -> float | None:
    if isinstance(info.get("usage"), dict):
        info = info["usage"] | info
    if (stated := info.get("cost_usd")) is not None:
        return stated if type(stated) in (int, float) and 0 <= stated < _IMPLAUSIBLE else None
    info = {name: info.get(other) for other, name in _OTHER_NAMES.items()} | info
    usage = {f"{part}_tokens": info.get(f"{part}_tokens") or 0 for part in _TOKENS}
    if not any(usage.values()):
        return 0
    model, provider = info.get("model") or info.get("requested_model"), info.get("provider")
    counted = all(type(count) is int and 0 <= count < _IMPLAUSIBLE for count in usage.values())
    if not (price and counted and isinstance(model, str)):
        return None
    return price(provider if isinstance(provider, str) else None, model, usage)
