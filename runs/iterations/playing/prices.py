"""What a replayed model call cost, where its transcript gives only the tokens."""

from collections.abc import Mapping
from functools import cached_property

from runs.agents.conversation import Model, Usage, Wire
from runs.agents.prices import cost_of
from runs.models import ModelTerms, Provider


class PriceList:
    """The oracle's `Price`: an admin's terms, else the published ones, as for a review."""

    def __call__(self, provider: str | None, model: str, usage: Mapping[str, int]) -> float | None:
        terms = self._terms.get((provider or "", model))
        costs = (cost_of(Usage(**usage), each, terms) for each in self._sellers(provider, model))
        return next((float(cost) for cost in costs if cost is not None), None)

    def _sellers(self, provider: str | None, model: str) -> list[Model]:
        if known := self._providers.get(provider or ""):
            return [Model(known.name, Wire(known.protocol), known.base_url, model)]
        # It was recorded elsewhere, so the model's name is all that tells its vendor.
        return [Model("", wire, "", model) for wire in (Wire.RESPONSES, Wire.ANTHROPIC)]

    @cached_property
    def _providers(self) -> dict[str, Provider]:
        return Provider.objects.known()

    @cached_property
    def _terms(self) -> dict[tuple[str, str], ModelTerms]:
        return {(terms.provider, terms.model): terms for terms in ModelTerms.objects.all()}
