"""Variants in order of merit."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from typing_extensions import TypedDict

from runs.iterations.manifests.manifest import Variant
from runs.iterations.reports.scoring import Row


class Outcome(NamedTuple):
    """As much of a row as the totals need."""

    variant_id: str
    passed: bool
    skipped: bool
    error: str | None
    drift_score: int
    cost_usd: float
    latency_ms: int
    cost_known: bool = True

    @classmethod
    def of(cls, row: Row) -> Self:
        return cls(
            row["variant_id"],
            row["pass"],
            row["skipped"],
            row["error"],
            row["drift_score"],
            row["cost_usd"],
            row["latency_ms"],
            row["cost_known"],
        )


class Ranking(TypedDict):
    variant_id: str
    package_revision: str | None
    prompt_asset_revision: str | None
    scenarios_completed: int
    scenarios_passed: int
    skipped: int
    broken: int
    drift_score: int
    cost_usd: float
    cost_known: bool
    latency_ms: int


def rank(variants: Iterable[Variant], outcomes: Iterable[Outcome]) -> list[Ranking]:
    """Those without a broken cell first; then by drift, cost and id."""
    rankings = {variant.id: _unplayed(variant) for variant in variants}
    for variant_id, passed, skipped, error, drift_score, cost_usd, latency_ms, known in outcomes:
        ranking = rankings[variant_id]
        if skipped:
            ranking["skipped"] += 1
        elif error is not None:
            ranking["broken"] += 1
        else:
            ranking["scenarios_completed"] += 1
            ranking["scenarios_passed"] += passed
        ranking["drift_score"] += drift_score
        ranking["cost_usd"] += cost_usd
        ranking["cost_known"] &= known
        ranking["latency_ms"] += latency_ms
    return sorted(rankings.values(), key=lambda each: (*merit(each), each["variant_id"]))


def merit(ranking: Ranking) -> tuple[bool, int, bool, float]:
    """Lower is better, and equal is a tie. A cost that is not known beats none that is."""
    unpriced = not ranking["cost_known"]
    return ranking["broken"] > 0, ranking["drift_score"], unpriced, ranking["cost_usd"]


def _unplayed(variant: Variant) -> Ranking:
    return {
        "variant_id": variant.id,
        "package_revision": variant.package_revision,
        "prompt_asset_revision": variant.prompt_asset_revision,
        "scenarios_completed": 0,
        "scenarios_passed": 0,
        "skipped": 0,
        "broken": 0,
        "drift_score": 0,
        "cost_usd": 0.0,
        "cost_known": True,
        "latency_ms": 0,
    }
