"""Live variants, prompts and models in order of pass rate, with a winner only beyond noise."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from math import ceil, inf

from runs.iterations.manifests.manifest import Manifest
from runs.iterations.noise.leads import FEWEST_SCENARIOS, Record, behind, lead, sure_lead
from runs.iterations.reports.conclusions import summary_of
from runs.iterations.reports.figures import Board, Conclusion, Figures, Standing
from runs.iterations.reports.labels import Labels, labels_of
from runs.iterations.reports.scoring import Row
from runs.iterations.reports.tallies import Tally, by_scenario, calibration_of, rate_of


def figures_of(manifest: Manifest, rows: Iterable[Row]) -> Figures:
    """The rows may be only those that have been played so far."""
    tallies = [Tally.of(row, manifest.repeats) for row in rows]
    return figures_from(manifest, tallies, labels_of(manifest.variants))


def figures_from(
    manifest: Manifest, tallies: Sequence[Tally], labels: Mapping[str, Labels]
) -> Figures:
    grid = _Grid(tallies, labels, manifest.repeats)
    by_variant = grid.board("variant", lambda id: (id, ""))
    standings = by_variant["standings"]
    return {
        "repeats": manifest.repeats,
        "min_pass_rate": manifest.min_pass_rate,
        "samples": manifest.samples,
        "judged": sum(each.judged for each in tallies),
        "unchecked": sum(each["unchecked"] for each in standings),
        "broken": sum(each["broken"] for each in standings),
        "skipped": sum(each["skipped"] for each in standings),
        "reused": sum(each["reused"] for each in standings),
        "spent_usd": sum(each.spent_usd for each in tallies),
        "spent_known": all(each.spent_known for each in tallies),
        "by_variant": by_variant,
        "by_prompt": grid.board("prompt", lambda id: (labels[id].prompt, labels[id].model)),
        "by_model": grid.board("model", lambda id: (labels[id].model, labels[id].prompt)),
    }


class _Grid:
    def __init__(
        self, tallies: Sequence[Tally], labels: Mapping[str, Labels], repeats: int
    ) -> None:
        self._labels, self._repeats = labels, repeats
        self._columns: dict[str, list[Tally]] = {id: [] for id in labels}
        for each in tallies:
            self._columns[each.outcome.variant_id].append(each)
        self._checked = {each.scenario_id for each in tallies if each.checked}

    def board(self, noun: str, place: Callable[[str], tuple[str, str]]) -> Board:
        """`place` gives a variant's group, and what it is crossed with."""
        groups: defaultdict[str, list[str]] = defaultdict(list)
        for id in self._labels:
            groups[place(id)[0]].append(id)
        ranked = sorted(
            (self._standing(*group) for group in groups.items()), key=lambda each: _merit(each[0])
        )
        crossings = {tuple(sorted(place(id)[1] for id in ids)) for ids in groups.values()}
        conclusion = self._conclude(ranked, is_even=len(crossings) == 1)
        standings = [standing for standing, _ in ranked]
        return {
            "standings": standings,
            "winner": standings[0]["name"] if conclusion == "winner" else None,
            "conclusion": conclusion,
            "summary": summary_of(noun, conclusion, standings),
        }

    def _conclude(self, ranked: Sequence[tuple[Standing, Record]], *, is_even: bool) -> Conclusion:
        """It also marks those that are behind."""
        (best, record), *rivals = ranked
        if not self._checked:
            was_judged = any(each["mean_drift"] is not None for each, _ in ranked)
            return "unchecked" if was_judged else "unjudged"
        if not record:
            return "unjudged"
        if not rivals:
            return "alone"
        if not is_even:
            return "uneven"
        samples = self._repeats * len(best["variants"])
        beaten = behind([sure_lead(record, theirs, samples) for _, theirs in rivals])
        for (rival, _), is_behind in zip(rivals, beaten, strict=True):
            rival["behind"] = is_behind
        if all(beaten):
            return "winner"
        if not all(theirs for _, theirs in rivals):
            return "gaps"
        if len(self._checked) < FEWEST_SCENARIOS:
            return "too_few"
        has_gaps = any(each["broken"] or each["skipped"] for each, _ in ranked)
        if has_gaps and all(behind([lead(record, theirs, samples) for _, theirs in rivals])):
            return "gaps"
        return "within_noise"

    def _standing(self, name: str, variants: list[str]) -> tuple[Standing, Record]:
        tallies = [each for id in variants for each in self._columns[id]]
        # A case with no expectation can be failed, by a limit or a rule, but never passed.
        results = [(it.scenario_id, it.passed if it.checked else 0, it.failed) for it in tallies]
        record = by_scenario((id, passed, passed + failed) for id, passed, failed in results)
        latencies = sorted(ms for each in tallies for ms in each.latencies)
        judged = len(latencies)
        passed, failed = sum(each[1] for each in results), sum(each[2] for each in results)
        standing: Standing = {
            "name": name,
            "variants": variants,
            "prompt": _only({self._labels[id].prompt for id in variants}),
            "model": _only({self._labels[id].model for id in variants}),
            "pass_rate": rate_of(record),
            "scenarios": len(record),
            "passed": passed,
            "failed": failed,
            "unchecked": judged - passed - failed,
            "broken": sum(each.broken for each in tallies),
            "skipped": sum(each.skipped for each in tallies),
            "reused": sum(each.reused for each in tallies),
            "flaky_cells": sum(each.passed > 0 < each.failed for each in tallies),
            "mean_drift": sum(each.drift for each in tallies) / judged if judged else None,
            "mean_cost_usd": sum(each.cost_usd for each in tallies) / judged if judged else None,
            "cost_known": all(each.cost_known for each in tallies),
            "mean_latency_ms": round(sum(latencies) / judged) if judged else None,
            "p95_latency_ms": latencies[ceil(judged * 0.95) - 1] if judged else None,
            "behind": False,
            "calibration": calibration_of(tallies),
        }
        return standing, record


def _merit(standing: Standing) -> tuple[float, float, bool, float, str]:
    """Lower is better. A cost that is not known beats none that is."""
    rate, drift = standing["pass_rate"], standing["mean_drift"]
    unrated = inf if standing["broken"] or standing["skipped"] else 0
    return (
        -round(rate["rate"], 12) if rate else unrated,
        inf if drift is None else drift,
        not standing["cost_known"],
        standing["mean_cost_usd"] or 0.0,
        standing["name"],
    )


def _only(values: Collection[str]) -> str | None:
    return next(iter(values)) if len(values) == 1 else None
