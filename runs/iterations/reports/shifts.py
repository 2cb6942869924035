"""What a diff of live cells says about noise."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from runs.iterations.noise.changes import Change, Draw, Movement, Pair, changes
from runs.iterations.reports.figures import Noise, PairNoise, Shift
from runs.iterations.reports.scoring import Count, Milliseconds, SampleOutcome
from runs.iterations.reports.words import counted, percent, points


class SampleScore(Struct, frozen=True, gc=False):
    """As much of a sample as a diff needs."""

    outcome: SampleOutcome
    drift_score: Count
    checked: bool = True
    reused: bool = False
    latency_ms: Milliseconds = 0
    answer: str = ""


class LivePair(NamedTuple):
    variant_id: str
    before: Sequence[SampleScore]
    after: Sequence[SampleScore]


def noise_of(cells: Sequence[LivePair]) -> tuple[Noise, list[PairNoise]]:
    """Of the whole, and of each pair in turn."""
    pairs = list(map(_pair, cells))
    places: defaultdict[str, list[int]] = defaultdict(list)
    for place, cell in enumerate(cells):
        places[cell.variant_id].append(place)
    found = changes({id: [pairs[at] for at in some] for id, some in places.items()})
    told: dict[int, PairNoise] = {}
    shifts = []
    for id, some in sorted(places.items()):
        told |= {
            at: _pair_noise(pairs[at], to) for at, to in zip(some, found[id].cells, strict=True)
        }
        checked = [told[at] for at in some if _is_checked(cells[at])]
        shifts.append(_shift(id, found[id], checked or [told[at] for at in some]))
    each_pair = [told[at] for at in range(len(cells))]
    repeated = any(len(cell.before) > 1 or len(cell.after) > 1 for cell in cells)
    noise: Noise = {
        "repeated": repeated,
        "movement": _worst(each["movement"] for each in shifts),
        "summary": _summary(shifts, each_pair, any(map(_is_checked, cells))),
        "variants": shifts,
        "flaky_cells": sum(each["flaky"] for each in each_pair),
    }
    return noise, each_pair


def _pair(cell: LivePair) -> Pair:
    before, after = (
        [Draw(each.outcome != "passed", each.drift_score) for each in side]
        for side in (cell.before, cell.after)
    )
    is_copy = before == after and all(
        (old.reused or new.reused) and (old.answer, old.latency_ms) == (new.answer, new.latency_ms)
        for old, new in zip(cell.before, cell.after, strict=True)
    )
    return Pair(before, after, is_copy)


def _is_checked(cell: LivePair) -> bool:
    return any(each.checked or each.outcome != "passed" for each in (*cell.before, *cell.after))


def _pair_noise(pair: Pair, movement: Movement) -> PairNoise:
    failed_before, before, failed_after, after = pair.failures
    return {
        "baseline_passed": before - failed_before,
        "baseline_samples": before,
        "candidate_passed": after - failed_after,
        "candidate_samples": after,
        "flaky": 0 < failed_before < before or 0 < failed_after < after,
        "movement": movement,
    }


def _shift(variant_id: str, change: Change, pairs: Sequence[PairNoise]) -> Shift:
    before = fmean(each["baseline_passed"] / each["baseline_samples"] for each in pairs)
    after = fmean(each["candidate_passed"] / each["candidate_samples"] for each in pairs)
    moved = round(after - before, 12)
    margin = min(1.0, change.noise / len(pairs))
    if margin:  # It is an approximation, and must not contradict the exact test.
        is_within = change.pass_rate == "within_noise"
        margin = max(margin, abs(moved)) if is_within else min(margin, abs(moved))
    return {
        "variant_id": variant_id,
        "scenarios": len(pairs),
        "baseline_pass_rate": before,
        "candidate_pass_rate": after,
        "change": moved,
        "margin": margin,
        "p_value": change.p_value,
        "movement": _worst([change.pass_rate, change.drift, *change.cells]),
        "summary": f"{_rate_words(variant_id, before, after, margin, change)}{_more_words(change)}",
    }


def _worst(movements: Iterable[Movement]) -> Movement:
    """An improvement elsewhere does not make up for a regression."""
    seen = set(movements)
    return (
        "regressed" if "regressed" in seen else "improved" if "improved" in seen else "within_noise"
    )


def _rate_words(name: str, before: float, after: float, margin: float, change: Change) -> str:
    if not (moved := round(after - before, 12)):
        return f"{name} still passes {percent(after)}."
    facts = f"{name} {'rose' if moved > 0 else 'fell'} from {percent(before)} to {percent(after)}"
    if not margin:
        return f"{facts}, and no repeat disagreed with another."
    if change.pass_rate == "within_noise":
        return f"{facts}; chance alone could move it by about {points(margin)}."
    return f"{facts}, and chance explains only about {points(margin)}."


def _more_words(change: Change) -> str:
    words = ""
    for movement, how in (("regressed", "worse"), ("improved", "better")):
        if cells := sum(each == movement for each in change.cells):
            words += f" {counted(cells, 'scenario')} got clearly {how}."
        elif change.drift == movement:
            words += f" Where the outcome stayed the same, its drift got clearly {how}."
    return words


def _summary(shifts: Sequence[Shift], pairs: Sequence[PairNoise], is_checked: bool) -> str:
    movement = _worst(each["movement"] for each in shifts)
    those = [each for each in shifts if each["movement"] == movement]
    worst = (max if movement == "improved" else min)(those, key=lambda each: each["change"])
    if movement != "within_noise":
        opening = "Worse" if movement == "regressed" else "Better"
        more = f" {counted(len(those) - 1, 'more variant')} {movement}." if those[1:] else ""
        return f"{opening}, beyond noise: {worst['summary']}{more}"
    if not is_checked:
        return "Nothing was checked, so no change in the answers would show here."
    words = f"No change beyond noise: {worst['summary']}"
    if broke := sum(map(_always_fails_now, pairs)):
        words += f" But {counted(broke, 'cell')} went from always passing to always failing."
        words += " More repeats can tell whether that is chance."
    return words


def _always_fails_now(pair: PairNoise) -> bool:
    return pair["baseline_passed"] == pair["baseline_samples"] > 1 and not pair["candidate_passed"]
