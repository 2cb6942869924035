"""Whether two playings of the same scenarios differ by more than a rerun would."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

from runs.iterations.noise.chance import ALPHA, Evidence, Split, deviation, shuffle, threshold

Movement = Literal["improved", "regressed", "within_noise"]

STEADY_REPEATS = 3
"""A fair coin falls one way so many times and then the other way as many in 1 try of 32."""
_CELLS_ALPHA, _DRIFT_ALPHA = 0.01, 0.005
"""Their parts of ALPHA. The pass rates get the rest, and any part that could not be used."""


class Draw(NamedTuple):
    failed: bool
    drift: int


class Pair(NamedTuple):
    """One cell's samples on each side."""

    before: Sequence[Draw]
    after: Sequence[Draw]
    is_copy: bool = False
    """Both sides hold the very same samples, so it could not have changed."""

    @property
    def failures(self) -> Split:
        before, after = (sum([each.failed for each in side]) for side in (self.before, self.after))
        return Split(before, len(self.before), after, len(self.after))


class Change(NamedTuple):
    """Of one variant."""

    pass_rate: Movement
    drift: Movement
    """Among samples with the same outcome."""
    cells: list[Movement]
    p_value: float
    noise: float
    """About how far chance alone moves the sum of its cells' pass rates."""


def changes(variants: Mapping[str, Sequence[Pair]]) -> dict[str, Change]:
    """If nothing really changed, anything at all moves at most about ALPHA of the time."""
    fresh = {name: [each for each in pairs if not each.is_copy] for name, pairs in variants.items()}
    splits = {name: [each.failures for each in pairs] for name, pairs in fresh.items()}
    alone = {split: shuffle([split]) for split in {s for some in splits.values() for s in some}}
    rates = {name: shuffle(some) for name, some in splits.items()}
    drifts = {name: shuffle(_drift_splits(pairs)) for name, pairs in fresh.items()}

    cell_bar = threshold((alone[split] for some in splits.values() for split in some), _CELLS_ALPHA)
    drift_bar = threshold(drifts.values(), _DRIFT_ALPHA)
    left = ALPHA - _CELLS_ALPHA * bool(cell_bar) - _DRIFT_ALPHA * bool(drift_bar)
    rate_bar = threshold(rates.values(), left)
    is_steady = all(_is_steady(each) for pairs in fresh.values() for each in pairs)

    def cell(pair: Pair) -> Movement:
        if pair.is_copy or (is_steady and pair.before[0] == pair.after[0]):
            return "within_noise"
        if is_steady:
            return "regressed" if pair.after[0] > pair.before[0] else "improved"
        return _movement(alone[pair.failures], cell_bar)

    return {
        name: Change(
            _movement(rates[name], rate_bar),
            _movement(drifts[name], drift_bar),
            list(map(cell, pairs)),
            rates[name].p_value,
            0.0 if is_steady else _noise(splits[name], rate_bar or left),
        )
        for name, pairs in variants.items()
    }


def _movement(evidence: Evidence, bar: float) -> Movement:
    if not bar or evidence.p_value > bar:
        return "within_noise"
    return "regressed" if evidence.is_worse else "improved"


def _is_steady(pair: Pair) -> bool:
    """Where repeats never disagree there is no noise, and any change is real."""
    sides = pair.before, pair.after
    return all(len(side) >= STEADY_REPEATS and len(set(side)) == 1 for side in sides)


def _drift_splits(pairs: Sequence[Pair]) -> Iterator[Split]:
    """A sample is bad if another of its cell, with the same outcome, drifted less."""
    for pair in pairs:
        for failed in (False, True):
            before = [each.drift for each in pair.before if each.failed is failed]
            after = [each.drift for each in pair.after if each.failed is failed]
            if before and after:
                least = min(*before, *after)
                bad_before, bad_after = (len(side) - side.count(least) for side in (before, after))
                yield Split(bad_before, len(before), bad_after, len(after))


def _noise(splits: Sequence[Split], bar: float) -> float:
    if not (spread := deviation(splits)):
        return 0.0
    half_step = fmean((1 / each.before + 1 / each.after) / 2 for each in splits)
    return NormalDist().inv_cdf(1 - bar / 2) * spread + half_step
