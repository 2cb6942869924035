"""An Iteration's report: its totals, its ranking and a row for each cell."""

from collections.abc import Iterable, Mapping
from typing import Any, NotRequired

from typing_extensions import TypedDict

from runs.iterations.manifests.manifest import Manifest
from runs.iterations.reports.figures import Figures
from runs.iterations.reports.labels import Labels, labels_of
from runs.iterations.reports.ranking import Outcome, Ranking, rank
from runs.iterations.reports.scoring import Row
from runs.iterations.reports.standings import figures_from
from runs.iterations.reports.tallies import Tally

REPORT_TYPE = "merge_captain_iteration_report"

Overview = TypedDict(
    "Overview",
    {
        "_type": str,
        "version": int,
        "id": str,
        "name": str | None,
        "artifact_root": str,
        "summary_json_path": str,
        "summary_markdown_path": str,
        "pass": bool,
        "total": int,
        "completed": int,
        "skipped": int,
        "broken": int,
        "budget_exhausted": bool,
        "budget_exhausted_reason": str | None,
        "total_cost_usd": float,
        "total_latency_ms": int,
        "rankings": list[Ranking],
        "metadata": dict[str, Any],
        "live": NotRequired[Figures],
    },
)
"""A report without its rows. `completed` counts the cells that were judged."""


class Report(Overview):
    runs: list[Row]


def summarise(
    manifest: Manifest, outcomes: Iterable[Outcome], exhausted_reason: str | None
) -> Overview:
    """It passes if every cell was judged, and the best variant has no drift."""
    rankings = rank(manifest.variants, outcomes)
    completed = sum(each["scenarios_completed"] for each in rankings)
    best = rankings[0]
    is_whole = completed == manifest.total > 0 and exhausted_reason is None
    return {
        "_type": REPORT_TYPE,
        "version": 1,
        "id": manifest.id,
        "name": manifest.name,
        "artifact_root": "",
        "summary_json_path": "summary.json",
        "summary_markdown_path": "summary.md",
        "pass": is_whole and best["drift_score"] == 0,
        "total": manifest.total,
        "completed": completed,
        "skipped": sum(each["skipped"] for each in rankings),
        "broken": sum(each["broken"] for each in rankings),
        "budget_exhausted": exhausted_reason is not None,
        "budget_exhausted_reason": exhausted_reason,
        "total_cost_usd": sum(each["cost_usd"] for each in rankings),
        "total_latency_ms": sum(each["latency_ms"] for each in rankings),
        "rankings": rankings,
        "metadata": dict(manifest.metadata),
    }


def summarise_live(
    manifest: Manifest,
    rows: Iterable[Row],
    exhausted_reason: str | None,
    labels: Mapping[str, Labels] | None = None,
) -> Overview:
    """It passes if every sample was judged, and the best variant is good enough."""
    tallies = [Tally.of(row, manifest.repeats) for row in rows]
    overview = summarise(manifest, (each.outcome for each in tallies), exhausted_reason)
    figures = figures_from(manifest, tallies, labels or labels_of(manifest.variants))
    rankings = {each["variant_id"]: each for each in overview["rankings"]}
    is_whole = figures["judged"] == manifest.samples > 0 and exhausted_reason is None
    return {
        **overview,
        "pass": is_whole and is_good_enough(figures),
        "rankings": [rankings[each["name"]] for each in figures["by_variant"]["standings"]],
        "live": figures,
    }


def is_good_enough(figures: Figures) -> bool:
    """The best variant reaches `min_pass_rate`, or without one has no drift."""
    best, least = figures["by_variant"]["standings"][0], figures["min_pass_rate"]
    if least is None:
        return best["mean_drift"] == 0 and not best["failed"]
    return best["pass_rate"] is not None and round(best["pass_rate"]["rate"] - least, 12) >= 0


def passes_unchecked(report: Overview) -> bool:
    """Every sample got an answer, but any answer would have done."""
    figures = report.get("live")
    return bool(report["pass"] and figures and figures["by_variant"]["conclusion"] == "unchecked")


def build_report(manifest: Manifest, rows: list[Row], exhausted_reason: str | None) -> Report:
    if manifest.is_live:
        return {**summarise_live(manifest, rows, exhausted_reason), "runs": rows}
    return {**summarise(manifest, map(Outcome.of, rows), exhausted_reason), "runs": rows}
