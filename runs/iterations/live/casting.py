"""The cells of a live Iteration: what plays each, and the keys of its samples."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from itertools import product
from typing import NamedTuple

import msgspec

from runs.errors import Refusal
from runs.iterations.cells import Spot
from runs.iterations.live.kinds import kind_of
from runs.iterations.live.play import Play
from runs.iterations.live.purse import unpriced
from runs.iterations.live.setting import Seat, Setting
from runs.iterations.manifests.manifest import Scenario, Variant
from runs.projects.models import Project

KEY_VERSION = 1
"""Raise it when the same determinants would give another Answer, or other findings."""
_MOST_CAUSES = 10


class LiveCell(NamedTuple):
    spot: Spot
    scenario: Scenario
    variant: Variant
    seat: Seat | None
    play: Play
    keys: list[str]
    """One for each repeat."""


def key_of(*determinants: object) -> str:
    return sha256(msgspec.json.encode([KEY_VERSION, determinants], order="sorted")).hexdigest()


def cast(setting: Setting) -> Iterator[LiveCell]:
    """In serial order. Twins are numbered, so that two equal variants are sampled apart."""
    manifest = setting.manifest
    twins: Counter[str] = Counter()
    columns = [(each, setting.seat_of(each), _limits(each)) for each in manifest.variants]
    repeats = range(1, manifest.repeats + 1)
    for row, scenario in enumerate(manifest.scenarios):
        for column, (variant, seat, limits) in enumerate(columns):
            play = kind_of(scenario, variant)(setting, scenario, setting.fixtures[row], variant)
            twins[key := key_of(seat and seat.identity, limits, play.determinants)] += 1
            keys = [key_of(key, twins[key], repeat) for repeat in repeats]
            spot = Spot(row * len(columns) + column, row, column)
            yield LiveCell(spot, scenario, variant, seat, play, keys)


def require_playable(setting: Setting) -> None:
    """Refuse what would break cells, or let them spend past a cap, before anything is paid for."""
    manifest = setting.manifest
    refusals: dict[str, Refusal] = {}
    rows = zip(manifest.scenarios, setting.fixtures, strict=True)
    for (scenario, fixture), variant in product(rows, manifest.variants):
        try:
            setting.seat_of(variant)
            kind_of(scenario, variant)(setting, scenario, fixture, variant)
        except Refusal as refusal:
            refusals[refusal.detail] = refusal
            if len(refusals) == _MOST_CAUSES:
                break
    if refusals:
        raise Refusal("\n".join(refusals), code=next(iter(refusals.values())).code)
    _require_prices(setting)


def _require_prices(setting: Setting) -> None:
    manifest, shared_cap = setting.manifest, None
    if manifest.budget.max_cost_usd is not None:
        shared_cap = "The budget's max_cost_usd"
    elif Project.objects.filter(pk=setting.project_id).exclude(monthly_cap_usd=None).exists():
        shared_cap = "The Project's monthly cap"
    capped = [(shared_cap, setting.judge)]
    for variant in manifest.variants:
        own_cap = None if variant.max_cost_usd is None else f"The max_cost_usd of {variant.id}"
        capped.append((own_cap or shared_cap, setting.seat_of(variant)))
    for cap, seat in capped:
        if cap and seat and not seat.is_priced:
            raise Refusal(unpriced(cap, seat), code="no_price")


def _limits(variant: Variant) -> object:
    calls = variant.max_model_calls, variant.max_tool_calls
    return *calls, variant.max_cost_usd, variant.timeout_ms, variant.max_latency_ms
