"""The models that a page can offer. Providers are not asked, so any other can be typed."""

from typing import NamedTuple

from runs.models import ModelTerms, Provider
from runs.projects.models import Project
from runs.wording import dollars

_LATEST_CALLS = 5000


class Catalogue(NamedTuple):
    providers: list[str]
    models: dict[str, str]
    """The price of each route in words, if an admin has set one."""


def catalogue_of(project: Project) -> Catalogue:
    """Those with an admin's terms, and those that have answered this Project lately."""
    providers = Provider.objects.known()
    answered = project.calls.filter(output_tokens__gt=0).order_by("-created_at")
    models = dict.fromkeys(answered.values_list("provider", "model")[:_LATEST_CALLS], "")
    models |= {(each.provider, each.model): _price(each) for each in ModelTerms.objects.all()}
    routes = {
        f"{provider}/{model}": price
        for (provider, model), price in sorted(models.items())
        if provider in providers
    }
    return Catalogue(sorted(providers), routes)


def _price(terms: ModelTerms) -> str:
    read, written = terms.input_price, terms.output_price
    if read is None or written is None:
        return ""
    if not (read or written):
        return "free"
    return f"{dollars(read)} in, {dollars(written)} out, per million tokens"
