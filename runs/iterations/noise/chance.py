"""How often chance alone gives a difference as large as the one that was seen.

Both tests are paired permutation tests. They count every permutation and draw none, so the same
results always get the same answer. Each p-value is two-sided.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import comb, erfc, fsum, gcd, sqrt
from typing import NamedTuple

ALPHA = 0.05
"""How often two variants that are the same may be called different."""
_MOST_TERMS, _MOST_STEPS = 50, 200_000
"""Past either, a sum is close enough to normal."""

Odds = Mapping[int, float]
"""Each value that a term may take, with its probability."""


class Split(NamedTuple):
    """One cell's samples on two sides, and how many of them were bad."""

    bad_before: int
    before: int
    bad_after: int
    after: int


class Evidence(NamedTuple):
    p_value: float
    least_p_value: float
    """What the most lopsided split of the same samples would have got."""
    is_worse: bool


def sign_flip(differences: Iterable[int]) -> float:
    """Of one difference for each scenario, which by chance could as well have the other sign."""
    signed = [each for each in differences if each]
    step = gcd(*signed) or 1
    # Counted as the sum of the positive ones, whose values are a whole step apart.
    terms = [{0: 0.5, abs(each) // step: 0.5} for each in signed]
    return _p_value(terms, sum(each for each in signed if each > 0) // step)


def shuffle(splits: Iterable[Split]) -> Evidence:
    """By chance, any sample could as well be on the other side of its own cell.

    Of one split this is Fisher's exact test, and of single samples McNemar's.
    """
    mixed = [each for each in splits if 0 < each.bad_before + each.bad_after < _size(each)]
    terms = [_draws(each.bad_before + each.bad_after, each.before, each.after) for each in mixed]
    seen = sum(each.bad_after for each in mixed)
    lowest = highest = 1.0
    for odds in terms:
        lowest, highest = lowest * odds[min(odds)], highest * odds[max(odds)]
    return Evidence(
        _p_value(terms, seen), min(1.0, 2 * min(lowest, highest)), seen > fsum(map(_mean, terms))
    )


def threshold(tests: Iterable[Evidence], alpha: float) -> float:
    """The p-value that each test must reach for all together to err at most `alpha` of the time.

    It is Bonferroni's, less the tests that could never reach it (Tarone's). It is 0 if none could.
    """
    least = sorted(each.least_p_value for each in tests)
    count = 1
    while (able := bisect_right(least, alpha / count)) > count:
        count += 1
    return alpha / count if able else 0.0


def deviation(splits: Iterable[Split]) -> float:
    """Of the sum of the changes in each split's share of bad samples, under `shuffle`."""
    variance = 0.0
    for each in splits:
        bad, size = each.bad_before + each.bad_after, _size(each)
        variance += bad * (size - bad) / ((size - 1) * each.before * each.after)
    return sqrt(variance)


def _size(split: Split) -> int:
    return split.before + split.after


@lru_cache(maxsize=1024)
def _draws(bad: int, before: int, after: int) -> Odds:
    """How many of the bad samples fall on the second side."""
    ways = comb(before + after, bad)
    counts = range(max(0, bad - before), min(bad, after) + 1)
    return {count: comb(after, count) * comb(before, bad - count) / ways for count in counts}


def _p_value(terms: Sequence[Odds], seen: int) -> float:
    if len(terms) > _MOST_TERMS or (odds := _sum(terms)) is None:
        mean = variance = 0.0
        for term in terms:
            mean += (centre := _mean(term))
            variance += sum(chance * (value - centre) ** 2 for value, chance in term.items())
        return erfc(max(0.0, abs(seen - mean) - 0.5) / sqrt(2 * variance))
    below = fsum(chance for value, chance in odds.items() if value <= seen)
    above = fsum(chance for value, chance in odds.items() if value >= seen)
    return min(1.0, 2 * min(below, above))


def _sum(terms: Sequence[Odds]) -> Odds | None:
    """None if it would take too long."""
    total: Odds = {0: 1.0}
    steps = 0
    for term in terms:
        if (steps := steps + len(total) * len(term)) > _MOST_STEPS:
            return None
        grown: defaultdict[int, float] = defaultdict(float)
        for added, chance in term.items():
            for value, so_far in total.items():
                grown[value + added] += so_far * chance
        total = grown
    return total


def _mean(odds: Odds) -> float:
    return sum(value * chance for value, chance in odds.items())
