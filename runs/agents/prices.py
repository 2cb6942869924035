"""What a call cost. None means unknown, which is never the same as free."""

from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from runs.agents.conversation import Model, Usage, Wire
from runs.models import ModelTerms

MILLION = 1_000_000


def is_priced(model: Model, terms: ModelTerms | None) -> bool:
    """Blocks, the first time, on the list of prices."""
    if terms and terms.input_price is not None:
        return True
    return _is_published(model.protocol, model.base_url, model.name)


def cost_of(usage: Usage, model: Model, terms: ModelTerms | None) -> Decimal | None:
    if terms is None or terms.input_price is None or terms.output_price is None:
        return _published_cost(usage, model)
    fresh = max(usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens, 0)
    priced = (
        (fresh, terms.input_price),
        (usage.cache_read_tokens, terms.cache_read_price),
        (usage.cache_write_tokens, terms.cache_write_price),
        (usage.output_tokens, terms.output_price),
    )
    amounts = (tokens * (terms.input_price if price is None else price) for tokens, price in priced)
    return sum(amounts, Decimal()) / MILLION


@lru_cache(maxsize=256)
def _is_published(protocol: Wire, base_url: str, name: str) -> bool:
    return _published_cost(Usage(), Model("", protocol, base_url, name)) is not None


def _published_cost(usage: Usage, model: Model) -> Decimal | None:
    import genai_prices  # Its table takes long to load, and only a worker needs it.

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    # ValueError: counts that contradict each other.
    with suppress(LookupError, ValueError):
        return genai_prices.calc_price(
            tokens, model.name, provider_api_url=model.base_url
        ).total_price
    # An unknown host that serves a vendor's model in the vendor's protocol is a proxy for it.
    vendor = "anthropic" if model.protocol is Wire.ANTHROPIC else "openai"
    with suppress(LookupError, ValueError):
        return genai_prices.calc_price(tokens, model.name, provider_id=vendor).total_price
    return None
